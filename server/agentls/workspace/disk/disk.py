"""Reads and writes of real paths that follow no link, so that none can be swapped in. Blocking."""

import errno
import fcntl
import os
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

from agentls.workspace.disk.paths import FileError, printable

MAX_FILE_BYTES = 8 * 2**20
TEMPORARY_PREFIX = ".agentls-tmp-"
LOCK_WAIT_SECONDS = 1.0
FOLDER_MODE = stat.S_IFDIR | 0o755
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW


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


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        swapped = error.errno in (errno.ELOOP, errno.ENOTDIR)
        cause = "a part of the path is a file or a link" if swapped else error.strerror
        raise FileError(printable(f"Cannot use {path}: {cause}.")) from None


@contextmanager
def open_folder(path: Path, *, create: bool = False) -> Iterator[int]:
    folder = os.open("/", _PASS_THROUGH)
    try:
        for part in path.parts[1:]:
            try:
                inner = os.open(part, _PASS_THROUGH, dir_fd=folder)
            except FileNotFoundError:
                if not create:
                    raise
                with suppress(FileExistsError):
                    os.mkdir(part, dir_fd=folder)
                inner = os.open(part, _PASS_THROUGH, dir_fd=folder)
            os.close(folder)
            folder = inner
        yield folder
    finally:
        os.close(folder)


@contextmanager
def _readable(folder: int) -> Iterator[int]:
    descriptor = os.open(".", os.O_RDONLY, dir_fd=folder)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def scan(path: Path) -> Iterator[list[os.DirEntry[str]]]:
    """The entries of a folder. Their `stat` works until the context ends."""
    with open_folder(path) as folder, _readable(folder) as readable, os.scandir(readable) as found:
        yield list(found)


def status_of(path: Path) -> os.stat_result | None:
    try:
        with open_folder(path.parent) as folder:
            return os.lstat(path.name or ".", dir_fd=folder)
    except OSError:
        return None


def open_file(folder: int, name: str, *, writing: bool = False) -> BinaryIO:
    flags = (os.O_WRONLY if writing else os.O_RDONLY) | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
    descriptor = os.open(name, flags, dir_fd=folder)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "it is not a regular file")
    return open(descriptor, "wb") if writing else open(descriptor, "rb")


def read(path: Path) -> Content | None:
    absent = suppress(FileNotFoundError, NotADirectoryError)
    with explained(path), absent, open_folder(path.parent) as folder:
        return read_in(folder, path.name or ".")
    return None


def read_in(folder: int, name: str) -> Content | None:
    try:
        status = os.lstat(name, dir_fd=folder)
    except FileNotFoundError:
        return None
    if stat.S_ISDIR(status.st_mode):
        return Content(b"", FOLDER_MODE)
    if stat.S_ISLNK(status.st_mode):
        return Content(os.fsencode(os.readlink(name, dir_fd=folder)), stat.S_IFLNK)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "it is a pipe, a socket or a device, not a regular file")
    if status.st_size > MAX_FILE_BYTES:
        raise TooLarge(
            f"{printable(name)} is too large: {status.st_size:,} bytes, and the limit is "
            f"{MAX_FILE_BYTES:,}. Use search_dir, or a command such as head."
        )
    with open_file(folder, name) as file:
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
        if old and (new is None or old.is_folder or new.is_folder):
            with _unchanged(folder, name, old):
                (os.rmdir if old.is_folder else os.unlink)(name, dir_fd=folder)
            old = None
        if new is None:
            return
        if new.is_folder:
            os.mkdir(name, dir_fd=folder)
            return
        replaced = None
        if old and old.is_file and new.is_file:
            try:
                replaced = os.lstat(name, dir_fd=folder)
            except FileNotFoundError:
                raise Changed from None
            # A new inode would part hard links, or change the owner.
            if replaced.st_nlink > 1 or os.geteuid() not in (0, replaced.st_uid):
                _overwrite(folder, name, old, new)
                return
        temporary = TEMPORARY_PREFIX + os.urandom(6).hex()
        try:
            _create(folder, temporary, new, name, replaced)
            with _unchanged(folder, name, old):
                os.rename(temporary, name, src_dir_fd=folder, dst_dir_fd=folder)
        except BaseException:
            with suppress(OSError):
                os.unlink(temporary, dir_fd=folder)
            raise


def set_mode(path: Path, mode: int) -> None:
    with explained(path), open_folder(path.parent) as folder, open_file(folder, path.name) as file:
        os.fchmod(file.fileno(), stat.S_IMODE(mode))


def rename(source: Path, target: Path, old: Content) -> None:
    with (
        explained(target),
        open_folder(source.parent) as here,
        open_folder(target.parent, create=True) as there,
        _unchanged(there, target.name, None),
    ):
        if read_in(here, source.name) != old:
            raise Changed
        try:
            os.rename(source.name, target.name, src_dir_fd=here, dst_dir_fd=there)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    write(target, None, old)
    write(source, old, None)


@contextmanager
def _unchanged(folder: int, name: str, old: Content | None) -> Iterator[None]:
    """The lock orders agentls processes. Another program's lock is not worth waiting for."""
    with _readable(folder) as lock:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while time.monotonic() < deadline:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.002)
                continue
            except OSError:
                pass  # Some network file systems have no locks.
            break
        if read_in(folder, name) != old:
            raise Changed
        yield


def _create(
    folder: int, name: str, new: Content, replaces: str, replaced: os.stat_result | None
) -> None:
    if stat.S_ISLNK(new.mode):
        os.symlink(new.data, name, dir_fd=folder)
        return
    mode = stat.S_IMODE(new.mode) or (stat.S_IMODE(replaced.st_mode) if replaced else 0)
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
    with open(os.open(name, flags, 0o600 if mode else 0o666, dir_fd=folder), "wb") as file:
        file.write(new.data)
        file.flush()
        if replaced:
            with suppress(OSError):
                os.fchown(file.fileno(), replaced.st_uid, replaced.st_gid)
            with suppress(OSError, AttributeError), open_file(folder, replaces) as source:
                for key in os.listxattr(source.fileno()):
                    os.setxattr(file.fileno(), key, os.getxattr(source.fileno(), key))
            # Otherwise a power cut could leave an empty file in place of the old one.
            os.fsync(file.fileno())
        if mode:
            os.fchmod(file.fileno(), mode)


def _overwrite(folder: int, name: str, old: Content, new: Content) -> None:
    with _unchanged(folder, name, old), open_file(folder, name, writing=True) as file:
        # The growth goes first: a full disk then fails before any old byte is lost.
        size = len(old.data)
        try:
            growth = new.data[size:]
            if os.pwrite(file.fileno(), growth, size) < len(growth):
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        except OSError:
            file.truncate(size)
            raise
        file.write(new.data[:size])
        file.truncate(len(new.data))
        if stat.S_IMODE(new.mode) and new.mode != old.mode:
            os.fchmod(file.fileno(), stat.S_IMODE(new.mode))
