"""Which process may change an agent. The kernel ends a lease when its process dies."""

import hashlib
import os
from pathlib import Path


class Leases:
    """One byte of one file for each name."""

    def __init__(self, path: Path) -> None:
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)

    def acquire(self, name: str) -> bool:
        return self._lock(name, os.F_TLOCK)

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
