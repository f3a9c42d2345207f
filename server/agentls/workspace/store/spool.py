"""What files held before a running command changed them, kept so as to outlast `kill -9`. Blocking.

A command waits for each of these writes, and an append costs a tenth of a transaction.
"""

import fcntl
import marshal
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agentls.workspace.disk.disk import Content
from agentls.workspace.store.journal import Author

FOLDER = "running"


class Uncopied(NamedTuple):
    """Stands for a file whose content is not kept."""

    reason: str
    signature: int


Version = Content | Uncopied | None


class Leftover(NamedTuple):
    author: Author
    before: dict[str, Version]
    last_alive_ns: int


class Spool:
    """Locked for as long as its process lives."""

    def __init__(self, state: Path, author: Author) -> None:
        (state / FOLDER).mkdir(mode=0o700, parents=True, exist_ok=True)
        self._descriptor, self._path = tempfile.mkstemp(dir=state / FOLDER)
        fcntl.flock(self._descriptor, fcntl.LOCK_EX)
        fcntl.fcntl(self._descriptor, fcntl.F_SETFL, os.O_APPEND)
        self._header = os.write(self._descriptor, marshal.dumps(tuple(author)))

    def add(self, path: str, before: Version) -> None:
        self._append((path, before and tuple(before)))

    def drop(self, paths: Sequence[str]) -> None:
        self._append(list(paths))

    def clear(self) -> None:
        os.ftruncate(self._descriptor, self._header)

    def show_life(self) -> None:
        os.utime(self._descriptor)

    def close(self, *, keep: bool) -> None:
        if not keep:
            with suppress(OSError):
                os.unlink(self._path)
        os.close(self._descriptor)

    def _append(self, record: tuple[Any, ...] | list[Any]) -> None:
        data = marshal.dumps(record)
        while data:
            data = data[os.write(self._descriptor, data) :]


def leftovers(state: Path) -> Iterator[Leftover]:
    """Those of processes that died. Each is deleted once the caller comes back for the next."""
    for path in sorted((state / FOLDER).glob("*")):
        with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            status = os.fstat(file.fileno())
            if not (status.st_nlink and status.st_size):
                continue  # Just dealt with, or just made.
            author, before = None, dict[str, Version]()
            with suppress(EOFError, ValueError, TypeError):  # The last record may be cut short.
                author = Author(*marshal.load(file))
                while True:
                    match marshal.load(file):
                        case list(settled):
                            for name in settled:
                                before.pop(name, None)
                        case name, (str(), *_) as fields:
                            before[name] = Uncopied(*fields)
                        case name, fields:
                            before[name] = fields and Content(*fields)
            if author:
                yield Leftover(author, before, status.st_mtime_ns)
            path.unlink()
