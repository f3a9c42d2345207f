"""Making a mirror hold what its draft shows, by copying only what differs.

Commands write in the mirror, so any name in it may be a link, and none is followed.
"""

import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path
from typing import Literal

from agentls.system.folders import Folder
from agentls.workspace.commands.tracker import Tracker
from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.ignore import RULES_FILE, Ignores
from agentls.workspace.disk.listing import Overrides
from agentls.workspace.disk.paths import FileError, relative
from agentls.workspace.watch.tree import Touched

MAX_COPIED_BYTES = 64 * 2**20
Stale = dict[str, Literal["file", "folder", "nothing"]]


class MirrorSync:
    def __init__(self, source: Tracker, mirror: Tracker, home: Path) -> None:
        self.source = source
        self.mirror = mirror
        self.too_large: set[Path] = set()
        """Files to mount read-only. The mirror has only a hole of their size."""
        self._home = home
        self._ignores = Ignores(source.root, home)
        self._borrowed: set[str] = set()
        """Ignored folders, such as node_modules, which are mounted rather than copied."""
        self._in_source: Touched | None = None
        self._in_mirror: Touched | None = None
        self._overridden: set[str] = set()

    def stale(self) -> Stale:
        """Blocking, under the source's lock. What has changed there."""
        tree = self.source.tree
        if self._in_source is None:
            self._in_source = tree.follow()
        elif any(name.endswith(RULES_FILE) for name in self._in_source):
            self._ignores = Ignores(tree.root, self._home)
            self._in_source.update(dict.fromkeys(tree.names(), False))
        stale: Stale = {}
        for name in self._in_source:
            self._borrowed.discard(name)
            if self._ignores.covers(name.rpartition("/")[0], folder=True):
                continue
            stale[name] = self._kind(name)
            folder = tree.folders.get(name)
            if folder and (folder.closed or self._ignores.covers(name, folder=True)):
                self._borrowed.add(name)
        self._in_source.clear()
        return stale

    def apply(self, stale: Stale, overrides: Overrides) -> None:
        """Blocking, under the mirror's lock."""
        root = self.source.root
        own = {relative(path, root) or "": content for path, content in overrides.items()}
        self.mirror.look()
        if self._in_mirror is None:
            self._in_mirror = self.mirror.tree.follow()
        # What commands left there and the draft no longer holds was undone, or merged.
        for name in {*self._in_mirror, *self._overridden} - stale.keys():
            is_folder = name in self.mirror.tree.folders
            closed = is_folder and self.mirror.tree.folders[name].closed
            if name in self._overridden or not (
                closed or self._ignores.covers(name, folder=is_folder)
            ):
                stale[name] = self._kind(name)
        self._overridden = set(own)
        for name in sorted(stale.keys() | own.keys()):
            self.too_large.discard(root / name)
            with suppress(FileNotFoundError, NotADirectoryError, FileError, disk.Changed):
                if name in own:
                    _put(self.mirror.root / name, own[name])
                elif stale[name] == "file":
                    if _copy(root / name, self.mirror.root / name) > MAX_COPIED_BYTES:
                        self.too_large.add(root / name)
                else:
                    folder = Content(b"", disk.FOLDER_MODE) if stale[name] == "folder" else None
                    _put(self.mirror.root / name, folder)
        self.mirror.look()
        self._in_mirror.clear()

    def borrowed_folders(self, overrides: Overrides) -> list[Path]:
        paths = (self.source.root / name for name in self._borrowed)
        return [
            path for path in paths if overrides.get(path, True) and _is_folder(self._twin(path))
        ]

    def borrowed_files(self, overrides: Overrides) -> dict[Path, Path]:
        """The draft's own versions of files in borrowed folders."""
        folders = {self.source.root / name for name in self._borrowed}
        return {
            path: self._twin(path)
            for path in overrides
            if not folders.isdisjoint(path.parents)
            and _is_file(path)
            and _is_file(self._twin(path))
        }

    async def close(self) -> None:
        for tracker, touched in ((self.source, self._in_source), (self.mirror, self._in_mirror)):
            if touched is not None:
                async with tracker.lock:
                    tracker.tree.unfollow(touched)

    def _twin(self, path: Path) -> Path:
        return self.mirror.root / path.relative_to(self.source.root)

    def _kind(self, name: str) -> Literal["file", "folder", "nothing"]:
        if name in self.source.tree.folders:
            return "folder"
        copied = (
            self.source.tree.signature(name) is not None and name not in self.source.survey.secrets
        )
        return "file" if copied else "nothing"


def _is_file(path: Path) -> bool:
    return bool((status := disk.status_of(path)) and stat.S_ISREG(status.st_mode))


def _is_folder(path: Path) -> bool:
    return bool((status := disk.status_of(path)) and stat.S_ISDIR(status.st_mode))


def _put(path: Path, content: Content | None) -> None:
    with suppress(FileError):
        now = disk.read(path)
        if now == content or (now and content and content == (now.data, stat.S_IFMT(now.mode))):
            return
        if now and content and now.is_folder and content.is_folder:
            return
    with disk.open_folder(path.parent, create=content is not None) as folder:
        _remove(folder, path.name)
    if content:
        disk.write(path, None, content)


def _copy(source: Path, target: Path) -> int:
    """Returns the size."""
    with (
        disk.open_folder(source.parent) as here,
        disk.open_folder(target.parent, create=True) as there,
    ):
        name, status = source.name, here.status(source.name)
        with suppress(FileNotFoundError):
            if _stamp(there.status(name)) == _stamp(status):
                return status.st_size
        _remove(there, name)
        if stat.S_ISLNK(status.st_mode):
            there.make_link(name, here.read_link(name))
            return 0
        with (
            suppress(PermissionError),
            here.open(name) as original,
            there.create(name, 0o600) as copy,
        ):
            if status.st_size > MAX_COPIED_BYTES:
                copy.truncate(status.st_size)
            else:
                shutil.copyfileobj(original, copy)
                copy.flush()
            there.set_permissions(copy, name, stat.S_IMODE(status.st_mode))
            os.utime(copy.fileno(), ns=(status.st_atime_ns, status.st_mtime_ns))
    return status.st_size


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_mode, status.st_size, status.st_mtime_ns


def _remove(folder: Folder, name: str) -> None:
    with suppress(FileNotFoundError):
        if stat.S_ISDIR(folder.status(name).st_mode):
            folder.remove_tree(name)
        else:
            folder.unlink(name)
