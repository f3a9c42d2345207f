"""Whose write a file holds now, so that an agent's own changes do not wake it."""

import os
import threading
from collections import OrderedDict
from pathlib import Path

from agentls.workspace.disk import disk
from agentls.workspace.disk.paths import FileError
from agentls.workspace.store.journal import Author
from agentls.workspace.store.undo_store import digest_of

MAX_REMEMBERED = 50_000

Mark = bytes | int | None
"""The digest of what was written, the signature of a file that was not read, or no file."""


def mark_of(content: disk.Content | None) -> Mark:
    return digest_of(content.data) if content else None


class Authors:
    def __init__(self) -> None:
        self._writes: OrderedDict[str, tuple[Author, Mark]] = OrderedDict()
        self._lock = threading.Lock()

    def note(self, path: Path, author: Author, mark: Mark) -> None:
        with self._lock:
            self._writes[str(path)] = author, mark
            self._writes.move_to_end(str(path))
            if len(self._writes) > MAX_REMEMBERED:
                self._writes.popitem(last=False)

    def of(self, path: Path) -> Author | None:
        """Reads the file, if an agent has written it."""
        if not (write := self._writes.get(str(path))):
            return None
        author, mark = write
        try:
            if isinstance(mark, int):
                return author if disk.signature(os.lstat(path)) == mark else None
            return author if mark_of(disk.read(path)) == mark else None
        except (OSError, FileError):
            return None
