"""What files held before a running command changed them, kept so as to outlast `kill -9`. Blocking.

A command waits for each of these writes, and an append costs a tenth of a transaction.
"""

import marshal
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from agentls.system.files import UPDATING, delete_and_close, touch
from agentls.workspace.disk.disk import Content
from agentls.workspace.store.journal import Author
from agentls_protocol.system import lock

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
        self._path = str(state / FOLDER / os.urandom(8).hex())
        self._descriptor = os.open(self._path, UPDATING | os.O_EXCL | os.O_APPEND, 0o600)
        lock(self._descriptor, wait=True)
        self._header = os.write(self._descriptor, marshal.dumps(tuple(author)))

    def add(self, path: str, before: Version) -> None:
        self._append((path, before and tuple(before)))

    def drop(self, paths: Sequence[str]) -> None:
        self._append(list(paths))

    def clear(self) -> None:
        os.ftruncate(self._descriptor, self._header)

    def show_life(self) -> None:
        touch(self._descriptor, self._path)

    def close(self, *, keep: bool) -> None:
        if keep:
            os.close(self._descriptor)
        else:
            delete_and_close(self._descriptor, self._path)

    def _append(self, record: tuple[Any, ...] | list[Any]) -> None:
        data = marshal.dumps(record)
        while data:
            data = data[os.write(self._descriptor, data) :]


def leftovers(state: Path) -> Iterator[Leftover]:
    """Those of processes that died. Each is deleted once the caller comes back for the next."""
    for path in sorted((state / FOLDER).glob("*")):
        with suppress(BlockingIOError, FileNotFoundError), path.open("rb") as file:
            lock(file.fileno(), wait=False)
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
            last = os.dup(file.fileno())  # It keeps the lock.
            file.close()
            delete_and_close(last, path)
