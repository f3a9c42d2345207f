"""What open files can do, and what the machine has."""

import sys

assert sys.platform != "win32"

import fcntl
import os
import shutil
import signal
from contextlib import suppress
from pathlib import Path

READING = os.O_RDONLY | os.O_NONBLOCK | os.O_NOCTTY
"""Flags for `os.open` with which no pipe or terminal can hold us."""
UPDATING = os.O_RDWR | os.O_CREAT


def memory_bytes() -> int:
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")


def set_permissions(descriptor: int, permissions: int) -> None:
    os.fchmod(descriptor, permissions)


def touch(descriptor: int, path: str) -> None:
    os.utime(descriptor)


def delete_and_close(descriptor: int, path: str | Path) -> None:
    """Where it can be, the file is gone before its lock is."""
    with suppress(OSError):
        os.unlink(path)
    os.close(descriptor)


def read_directly(path: str, size: int) -> bytes | None:
    """None if a link led there."""
    descriptor = os.open(path, READING | os.O_NOFOLLOW)
    try:
        return os.read(descriptor, size) if _is_reached_directly(descriptor, path) else None
    finally:
        os.close(descriptor)


def _is_reached_directly(descriptor: int, path: str) -> bool:
    if sys.platform == "darwin":
        found = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(1024))
        return os.fsdecode(found.partition(b"\0")[0]) == path
    else:  # noqa: RET505
        return os.readlink(f"/proc/self/fd/{descriptor}") in (path, f"{path} (deleted)")


def is_being_written(path: str) -> bool:
    """Linux grants no read lease on a file that anybody has open for writing."""
    if sys.platform == "linux":
        try:
            descriptor = os.open(path, READING | os.O_NOFOLLOW)
        except OSError:
            return False
        try:
            # An open during the lease sends a signal, which must be one that does nothing.
            fcntl.fcntl(descriptor, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(descriptor, fcntl.F_SETLEASE, fcntl.F_RDLCK)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        finally:
            os.close(descriptor)
    return False


def remove_tree(path: Path) -> None:
    """Also what is read-only. No link is followed."""
    path.chmod(0o700)
    for _, folders, _, descriptor in os.fwalk(path):
        for name in folders:
            with suppress(OSError, ValueError, NotImplementedError):
                os.chmod(name, 0o700, dir_fd=descriptor, follow_symlinks=False)
    shutil.rmtree(path, ignore_errors=True)


class ByteLocks:
    """Locks on single bytes of a file, which end with this process. It may take one twice."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def acquire(self, byte: int) -> bool:
        return self._lock(byte, os.F_TLOCK)

    def release(self, byte: int) -> None:
        self._lock(byte, os.F_ULOCK)

    def held_elsewhere(self, byte: int) -> bool:
        return not self._lock(byte, os.F_TEST)

    def _lock(self, byte: int, command: int) -> bool:
        os.lseek(self._descriptor, byte, os.SEEK_SET)
        try:
            os.lockf(self._descriptor, command, 1)
        except (BlockingIOError, PermissionError):
            return False
        return True
