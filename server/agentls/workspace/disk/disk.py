"""Reads and writes of real paths that follow no link, so that none can be swapped in. Blocking."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from pathlib import Path
from typing import NamedTuple

from agentls.system.folders import (
    Entry,
    Folder,
    is_replaceable,
    patiently,
)
from agentls.system.folders import open_folder as open_folder
from agentls.workspace.disk.paths import FileError, printable

MAX_FILE_BYTES = 8 * 2**20
TEMPORARY_PREFIX = ".agentls-tmp-"
FOLDER_MODE = stat.S_IFDIR | 0o755
"""Every folder reads as this, and one that is written so gets the default permissions."""


class Content(NamedTuple):
    """A file's bytes, a link's target or an empty stand-in for a folder."""

    data: bytes
    mode: int = stat.S_IFREG
    """With no permission bits, a file keeps those it has, and a new one gets the default."""

    @property
    def is_file(self) -> bool:
        return stat.S_ISREG(self.mode)

    @property
    def is_folder(self) -> bool:
        return stat.S_ISDIR(self.mode)


class Changed(Exception):
    """The file is no longer as it was read. Nothing was written."""


class TooLarge(FileError):
    pass


def signature(status: os.stat_result) -> int:
    """Differs after any change that the clock can tell apart."""
    return hash((status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))


def folder_like(status: os.stat_result) -> Content:
    """A folder with these permissions. Its owner gets all, and their absence marks it as exact."""
    return Content(b"", status.st_mode & ~stat.S_IRWXU)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        swapped = error.errno in (errno.ELOOP, errno.ENOTDIR)
        cause = "a part of the path is a file or a link" if swapped else error.strerror
        raise FileError(printable(f"Cannot use {path}: {cause}.")) from None


@contextmanager
def scan(path: Path) -> Iterator[list[Entry]]:
    """The entries of a folder. Their `stat` works until the context ends."""
    with open_folder(path) as folder, folder.scan() as found:
        yield found


def status_of(path: Path) -> os.stat_result | None:
    try:
        with open_folder(path.parent) as folder:
            return folder.status(path.name or ".")
    except OSError:
        return None


def read(path: Path) -> Content | None:
    absent = suppress(FileNotFoundError, NotADirectoryError)
    with explained(path), absent, open_folder(path.parent) as folder:
        return read_in(folder, path.name or ".")
    return None


def read_in(folder: Folder, name: str) -> Content | None:
    try:
        status = folder.status(name)
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return Content(b"", FOLDER_MODE)
    if stat.S_ISLNK(status.st_mode):
        return Content(folder.read_link(name), stat.S_IFLNK)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is a pipe, a socket or a device, not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise TooLarge(
            f"{printable(name)} is too large: {status.st_size:,} bytes, and the limit is "
            f"{MAX_FILE_BYTES:,}. Use search_dir, or a command such as head."
        )
    with folder.open(name) as file:
        return Content(file.read(), status.st_mode)


def missing_folders(path: Path) -> list[Path]:
    """The folders that writing `path` would create, outermost first."""
    missing = list(takewhile(lambda folder: not os.path.lexists(folder), path.parents))
    with explained(path), open_folder(missing[-1].parent if missing else path.parent):
        return missing[::-1]


def write(path: Path, old: Content | None, new: Content | None) -> None:
    """Replace `old` by `new` in one step, or raise `Changed`. None stands for no file."""
    with explained(path), open_folder(path.parent, create=new is not None) as folder:
        name = path.name
        if old and new and old.is_folder and new.is_folder:
            _give_mode(path, new)
            return
        if old and (new is None or old.is_folder or new.is_folder):
            remove = folder.remove_folder if old.is_folder else folder.unlink
            _if_unchanged(folder, name, old, lambda: remove(name))
            old = None
        if new is None:
            return
        if new.is_folder:
            folder.make_folder(name)
            _give_mode(path, new)
            return
        replaced = None
        if old and old.is_file and new.is_file:
            try:
                replaced = folder.status(name)
            except FileNotFoundError:
                raise Changed from None
            if not is_replaceable(replaced):
                _if_unchanged(folder, name, old, partial(_overwrite, folder, name, old, new))
                return
        temporary = TEMPORARY_PREFIX + os.urandom(6).hex()
        try:
            _create(folder, temporary, new, name, replaced)
            _if_unchanged(folder, name, old, lambda: folder.move(temporary, folder, name))
        except BaseException:
            with suppress(OSError):
                folder.unlink(temporary)
            raise


def _give_mode(path: Path, like: Content) -> None:
    if like.mode != FOLDER_MODE:
        with open_folder(path) as folder:
            folder.set_own_permissions(stat.S_IMODE(like.mode) | stat.S_IRWXU)


def exactly(path: Path, content: Content) -> Content:
    """What was read at `path`, with a folder's permissions too."""
    status = status_of(path) if content.mode == FOLDER_MODE else None
    return folder_like(status) if status and stat.S_ISDIR(status.st_mode) else content


def set_mode(path: Path, mode: int) -> None:
    with explained(path), open_folder(path.parent) as folder, folder.open(path.name) as file:
        folder.set_permissions(file, path.name, stat.S_IMODE(mode))


def rename(source: Path, target: Path, old: Content) -> None:
    with (
        explained(target),
        open_folder(source.parent) as here,
        open_folder(target.parent, create=True) as there,
    ):

        def move() -> None:
            if read_in(here, source.name) != old:
                raise Changed
            here.move(source.name, there, target.name)

        try:
            _if_unchanged(there, target.name, None, move)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    write(target, None, old)
    write(source, old, None)


def _if_unchanged(
    folder: Folder, name: str, old: Content | None, change: Callable[[], None]
) -> None:
    def attempt() -> None:  # Each one looks again: a program that blocks a file may write it.
        with folder.locked():
            if read_in(folder, name) != old:
                raise Changed
            change()

    patiently(attempt)


def _create(
    folder: Folder, name: str, new: Content, replaces: str, replaced: os.stat_result | None
) -> None:
    if stat.S_ISLNK(new.mode):
        folder.make_link(name, new.data)
        return
    mode = stat.S_IMODE(new.mode) or (stat.S_IMODE(replaced.st_mode) if replaced else 0)
    with folder.create(name, 0o600 if mode else 0o666) as file:
        file.write(new.data)
        file.flush()
        if replaced:
            folder.inherit(file, name, replaces, replaced)
            # Otherwise a power cut could leave an empty file in place of the old one.
            os.fsync(file.fileno())
        if mode:
            folder.set_permissions(file, name, mode)


def _overwrite(folder: Folder, name: str, old: Content, new: Content) -> None:
    with folder.open(name, writing=True) as file:
        # The growth goes first: a full disk then fails before any old byte is lost.
        size = len(old.data)
        try:
            growth = new.data[size:]
            os.lseek(file.fileno(), size, os.SEEK_SET)
            if os.write(file.fileno(), growth) < len(growth):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            file.truncate(size)
            raise
        os.lseek(file.fileno(), 0, os.SEEK_SET)
        file.write(new.data[:size])
        file.truncate(len(new.data))
        if stat.S_IMODE(new.mode) and new.mode != old.mode:
            folder.set_permissions(file, name, stat.S_IMODE(new.mode))
