"""A folder that is reached through no link, and stays the same one while it is open. Blocking."""

import sys

assert sys.platform != "win32"

import errno
import fcntl
import os
import shutil
import stat
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

LOCK_WAIT_SECONDS = 1.0
_PASS_THROUGH = getattr(os, "O_PATH", os.O_RDONLY) | os.O_DIRECTORY | os.O_NOFOLLOW

Entry: TypeAlias = os.DirEntry[str]


class Folder:
    """Its methods take the name of an entry, and follow no link."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def status(self, name: str) -> os.stat_result:
        return os.lstat(name, dir_fd=self._descriptor)

    @contextmanager
    def scan(self) -> Iterator[list[Entry]]:
        with self._readable() as readable, os.scandir(readable) as found:
            yield list(found)

    def open(self, name: str, *, writing: bool = False) -> BinaryIO:
        flags = os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY
        flags |= os.O_WRONLY if writing else os.O_RDONLY
        descriptor = os.open(name, flags, dir_fd=self._descriptor)
        if not stat.S_ISREG(os.fstat(descriptor).st_mode):
            os.close(descriptor)
            raise OSError(errno.EINVAL, "it is not a regular file")
        return open(descriptor, "wb") if writing else open(descriptor, "rb")

    def create(self, name: str, permissions: int) -> BinaryIO:
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL
        return open(os.open(name, flags, permissions, dir_fd=self._descriptor), "wb")

    def inherit(self, file: BinaryIO, name: str, replaces: str, replaced: os.stat_result) -> None:
        """Give a new file the owner and the attributes of the one that it will replace."""
        with suppress(OSError):
            os.fchown(file.fileno(), replaced.st_uid, replaced.st_gid)
        if sys.platform == "linux":
            with suppress(OSError), self.open(replaces) as source:
                for key in os.listxattr(source.fileno()):
                    os.setxattr(file.fileno(), key, os.getxattr(source.fileno(), key))

    def set_permissions(self, file: BinaryIO, name: str, permissions: int) -> None:
        os.fchmod(file.fileno(), permissions)

    def set_own_permissions(self, permissions: int) -> None:
        os.chmod(".", permissions, dir_fd=self._descriptor)

    def read_link(self, name: str) -> bytes:
        return os.fsencode(os.readlink(name, dir_fd=self._descriptor))

    def make_link(self, name: str, target: bytes) -> None:
        os.symlink(target, name, dir_fd=self._descriptor)

    def make_folder(self, name: str) -> None:
        os.mkdir(name, dir_fd=self._descriptor)

    def unlink(self, name: str) -> None:
        os.unlink(name, dir_fd=self._descriptor)

    def remove_folder(self, name: str) -> None:
        os.rmdir(name, dir_fd=self._descriptor)

    def remove_tree(self, name: str) -> None:
        shutil.rmtree(name, dir_fd=self._descriptor)

    def move(self, name: str, there: "Folder", new_name: str) -> None:
        """In one step, over any file of that name."""
        os.rename(name, new_name, src_dir_fd=self._descriptor, dst_dir_fd=there._descriptor)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The lock orders agentls processes. Another program's lock is not worth waiting for."""
        with self._readable() as lock:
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
            yield

    @contextmanager
    def _readable(self) -> Iterator[int]:
        descriptor = os.open(".", os.O_RDONLY, dir_fd=self._descriptor)
        try:
            yield descriptor
        finally:
            os.close(descriptor)


@contextmanager
def open_folder(path: Path, *, create: bool = False) -> Iterator[Folder]:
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
        yield Folder(folder)
    finally:
        os.close(folder)


def is_replaceable(status: os.stat_result) -> bool:
    """A new inode would part hard links, or change the owner."""
    return status.st_nlink <= 1 and os.geteuid() in (0, status.st_uid)


def patiently(change: Callable[[], None]) -> None:
    """Try again while another program's open file blocks the change, as none can here."""
    change()
