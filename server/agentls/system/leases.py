"""Which process may change an agent. The kernel ends a lease when its process dies."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path


class Leases:
    """One byte of one file for each name."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._mark = os.urandom(8)
        """The file holds the mark of the last process that took any lease."""
        self.era = 0
        """Moved by `acquire` if another process may have held a lease since the last call."""

    def open(self) -> None:
        self._file = os.open(self._path, os.O_RDWR | os.O_CREAT, 0o600)

    def acquire(self, name: str) -> bool:
        if not self._lock(name, os.F_TLOCK):
            return False
        if os.pread(self._file, len(self._mark), 0) != self._mark:
            self.era += 1
            with suppress(OSError):  # On a full disk, the store reports what matters.
                os.pwrite(self._file, self._mark, 0)
        return True

    def release(self, name: str) -> None:
        self._lock(name, os.F_ULOCK)

    def held_elsewhere(self, name: str) -> bool:
        return not self._lock(name, os.F_TEST)

    def _lock(self, name: str, command: int) -> bool:
        offset = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=5).digest())
        os.lseek(self._file, offset, os.SEEK_SET)
        try:
            os.lockf(self._file, command, 1)
        except (BlockingIOError, PermissionError):
            return False
        return True
