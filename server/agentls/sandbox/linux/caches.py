"""Package caches that last for a workspace, and never change the user's own.

Where the user has none, the workspace's folder is mounted as it is. Otherwise it is laid over the
user's, under a layer in memory for one command, which is copied down when that has ended. Two
overlays must not share a writable layer, and unmounting one on a disk would flush the whole disk.
"""

import sys

assert sys.platform == "linux"

import fcntl
import logging
import os
import shutil
import stat
import tempfile
import uuid
from contextlib import ExitStack, suppress
from pathlib import Path

from agentls.workspace.disk.scratch import cache_folder, remove

_MEMORY = Path("/dev/shm")
_PREFIX = f"agentls-layers-{os.getuid()}-"
_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Caches:
    """For one command. Blocking."""

    def __init__(self, kept: Path | None, *, overlay: bool, writable: bool) -> None:
        """Unless `writable`, nothing lasts: another agent's build would run what is cached."""
        self.layers: Path | None = None
        self._kept = kept
        self._overlay = overlay
        self._writable = writable and kept is not None
        self._uppers: dict[Path, Path] = {}
        self._held = ExitStack()

    def own(self, target: Path) -> tuple[Path | None, tuple[str, ...]]:
        """The folder behind a cache that the user lacks, and bubblewrap's options for it."""
        if not (self._kept and (self._writable or self._overlay)):
            return None, ("--tmpfs",)
        folder = self._folder(target, layered=False)
        if self._writable:
            return folder, ("--bind", str(folder))
        return folder, ("--overlay-src", str(folder), "--tmp-overlay")

    def over(self, users: Path, target: Path) -> tuple[str, ...] | None:
        """The options for one that the user has; None if it must do without the user's."""
        if not self._overlay:
            return None if self._writable else ("--ro-bind", str(users))
        lower = [users, self._folder(target, layered=True)] if self._kept else [users]
        options = [word for folder in lower for word in ("--overlay-src", str(folder))]
        if not (self._writable and os.access(_MEMORY, os.W_OK)):
            return (*options, "--tmp-overlay")
        self.layers = self.layers or self._make_layers()
        upper, work = (self.layers / f"{name}{len(self._uppers)}" for name in ("upper", "work"))
        upper.mkdir()
        work.mkdir()
        self._uppers[upper] = lower[-1]
        return (*options, "--overlay", str(upper), str(work))

    def keep(self) -> None:
        """Once the command has ended."""
        for upper, folder in self._uppers.items():
            try:
                with ExitStack() as held:
                    if os.listdir(source := _opened(upper, held)):
                        fcntl.flock(_opened(folder, held), fcntl.LOCK_EX)
                        _copy_down(source, folder)
            except (OSError, RecursionError) as error:
                logging.getLogger(__name__).warning("A cache was not kept: %s", error)
        self.close()

    def close(self) -> None:
        self._held.close()

    def _folder(self, target: Path, *, layered: bool) -> Path:
        assert self._kept
        folder = cache_folder(self._kept, target, layered=layered)
        folder.mkdir(exist_ok=True)
        folder.chmod(0o700)
        return folder

    def _make_layers(self) -> Path:
        folder = Path(tempfile.mkdtemp(prefix=_PREFIX, dir=_MEMORY))
        fcntl.flock(_opened(folder, self._held), fcntl.LOCK_EX)
        self._held.callback(remove, folder)
        return folder


def remove_abandoned_layers() -> None:
    """Those of a daemon that was killed. One that is still empty may be about to be locked."""
    for folder in _MEMORY.glob(f"{_PREFIX}*"):
        with suppress(OSError), ExitStack() as held:
            descriptor = _opened(folder, held)
            if os.fstat(descriptor).st_uid == os.getuid() and os.listdir(descriptor):
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                remove(folder)


def _opened(name: Path | str, held: ExitStack, parent: int | None = None) -> int:
    descriptor = os.open(name, _FOLDER, dir_fd=parent)
    held.callback(os.close, descriptor)
    return descriptor


def _copy_down(source: int, folder: Path) -> None:
    """By descriptor, since a dying process could still swap a link in. Each entry lands whole."""
    for name in os.listdir(source):
        status, target = os.lstat(name, dir_fd=source), folder / name
        with ExitStack() as held:
            if stat.S_ISDIR(status.st_mode) and target.is_dir() and not target.is_symlink():
                _copy_down(_opened(name, held, source), target)
                continue
            staged = folder / f".{uuid.uuid4().hex}"
            held.callback(remove, staged)
            if stat.S_ISDIR(status.st_mode):
                staged.mkdir()
                _copy_down(_opened(name, held, source), staged)
            elif stat.S_ISLNK(status.st_mode):
                staged.symlink_to(os.readlink(name, dir_fd=source))
            elif stat.S_ISREG(status.st_mode):
                _copy_file(source, name, staged, status)
            remove(target)
            # Anything else is the overlay's mark for what was deleted.
            if os.path.lexists(staged):
                staged.rename(target)


def _copy_file(source: int, name: str, target: Path, status: os.stat_result) -> None:
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=source)
    with open(descriptor, "rb") as original, target.open("xb") as copy:
        shutil.copyfileobj(original, copy)
    target.chmod(status.st_mode & 0o777)
    os.utime(target, ns=(status.st_atime_ns, status.st_mtime_ns))
