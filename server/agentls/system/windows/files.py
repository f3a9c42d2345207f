"""What open files can do, and what the machine has."""

import sys

assert sys.platform == "win32"

import ctypes
import os
import shutil
import stat
from contextlib import suppress
from pathlib import Path

from agentls_protocol.system.win32 import OPEN_EXISTING, close_handle, create_file, function
from agentls_protocol.system.windows import lock, unlock

READING = os.O_RDONLY | os.O_BINARY
UPDATING = os.O_RDWR | os.O_CREAT | os.O_BINARY
_READ_DATA, _SHARE_READ_AND_DELETE, _ERROR_SHARING_VIOLATION = 1, 5, 32

_memory_status = function("kernel32", "GlobalMemoryStatusEx", "p>u")


def memory_bytes() -> int:
    status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its own size, then the total.
    _memory_status(status)
    return int(status[1])


def set_permissions(descriptor: int, permissions: int) -> None:
    """A file has the rules of its folder here, and the user's profile is private."""


def touch(descriptor: int, path: str) -> None:
    os.utime(path)


def delete_and_close(descriptor: int, path: str | Path) -> None:
    os.close(descriptor)
    with suppress(OSError):
        os.unlink(path)


def read_directly(path: str, size: int) -> bytes | None:
    with open(path, "rb") as file:
        direct = os.path.normcase(os.path.realpath(path)) == os.path.normcase(path)
        same = os.path.samestat(os.fstat(file.fileno()), os.lstat(path))
        return file.read(size) if direct and same else None


def is_being_written(path: str) -> bool:
    sharing = _SHARE_READ_AND_DELETE
    try:
        close_handle(create_file(path, _READ_DATA, sharing, None, OPEN_EXISTING, 0, None))
    except OSError as error:
        return error.winerror == _ERROR_SHARING_VIOLATION
    return False


def remove_tree(path: Path) -> None:
    def unprotect(_: object, name: str, __: object) -> None:
        with suppress(OSError):
            if stat.S_ISREG(os.lstat(name).st_mode):
                os.chmod(name, stat.S_IWRITE)
                os.unlink(name)

    shutil.rmtree(path, onerror=unprotect)


class ByteLocks:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._held: set[int] = set()

    def acquire(self, byte: int) -> bool:
        if byte not in self._held:
            with suppress(BlockingIOError):
                lock(self._descriptor, wait=False, byte=byte)
                self._held.add(byte)
        return byte in self._held

    def release(self, byte: int) -> None:
        if byte in self._held:
            self._held.remove(byte)
            unlock(self._descriptor, byte=byte)

    def held_elsewhere(self, byte: int) -> bool:
        if byte in self._held:
            return False
        free = self.acquire(byte)
        self.release(byte)
        return not free
