"""Which process may change an agent. The kernel ends a lease when its process dies."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from agentls.system.files import UPDATING, ByteLocks


class Leases:
    """One byte of one file for each name."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._mark = os.urandom(8)
        """The file holds the mark of the last process that took any lease."""
        self.era = 0
        """Moved by `acquire` if another process may have held a lease since the last call."""

    def open(self) -> None:
        self._file = os.open(self._path, UPDATING, 0o600)
        self._locks = ByteLocks(self._file)

    def acquire(self, name: str) -> bool:
        if not self._locks.acquire(_byte_of(name)):
            return False
        os.lseek(self._file, 0, os.SEEK_SET)
        if os.read(self._file, len(self._mark)) != self._mark:
            self.era += 1
            with suppress(OSError):  # On a full disk, the store reports what matters.
                os.lseek(self._file, 0, os.SEEK_SET)
                os.write(self._file, self._mark)
        return True

    def release(self, name: str) -> None:
        self._locks.release(_byte_of(name))

    def held_elsewhere(self, name: str) -> bool:
        return self._locks.held_elsewhere(_byte_of(name))


def _byte_of(name: str) -> int:
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=5).digest())
