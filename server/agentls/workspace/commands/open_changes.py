"""The files that a command is changing, and whether anybody else wrote them too. Blocking.

A call tells that a change begins. inotify tells that it has ended, and any event that no call
accounts for is another program's.
"""

import os
from contextlib import suppress
from dataclasses import dataclass

from inotify_simple import INotify, flags  # type: ignore[import-untyped]

from agentls.system.tap.tap import Kind
from agentls.workspace.store.spool import Version

_CLOSE, _MODIFY = int(flags.CLOSE_WRITE), int(flags.MODIFY)
_ARRIVAL, _DEPARTURE = int(flags.MOVED_TO), flags.MOVED_FROM | flags.DELETE
_WATCHED = _CLOSE | _MODIFY | _ARRIVAL | _DEPARTURE | flags.ONLYDIR | flags.EXCL_UNLINK
_AWAITED: dict[Kind, int] = {
    "truncate": _MODIFY,
    "remove": _DEPARTURE,
    "move": _ARRIVAL,
    "swap": _ARRIVAL | _DEPARTURE,
}


@dataclass(slots=True)
class OpenChange:
    path: str
    old: Version
    handles: int = 0
    """How often the command has it open for writing."""
    awaited: int = 0
    """The events that its last other call will cause."""
    doubt: str = ""
    stamp: tuple[int, int] | None = None
    """Time and size, for a file that has moved with its folder, of which no event tells."""
    key: tuple[int, str] | None = None
    spacer: int | None = None
    """A watch on the file itself, while the command has it open."""

    @property
    def busy(self) -> bool:
        return bool(self.handles or self.awaited)

    def expect(self, kind: Kind) -> None:
        self.handles = 0 if kind in ("remove", "move") else self.handles + (kind == "open")
        self.awaited, self.stamp = _AWAITED.get(kind, 0), None


SHARED = "Another program wrote it too, while the command did."
UNWATCHED = "It could not be watched for other programs' writes."


class OpenChanges:
    def __init__(self) -> None:
        self.by_path: dict[str, OpenChange] = {}
        self.stirred: dict[str, OpenChange] = {}
        """Those with a call or an event since the reader last emptied this."""
        self._by_key: dict[tuple[int, str], OpenChange] = {}
        self._watches: dict[str, int] = {}
        self._queue: INotify | None = None

    @property
    def descriptor(self) -> int | None:
        return int(self._queue.fileno()) if self._queue and self.by_path else None

    def add(self, change: OpenChange) -> None:
        self.by_path[change.path] = self.stirred[change.path] = change

    def watch(self, change: OpenChange) -> None:
        """Before the file is read, so that no write falls between the two."""
        folder, _, name = change.path.rpartition("/")
        if folder not in self._watches:
            try:
                self._queue = self._queue or INotify()
                self._watches[folder] = self._queue.add_watch(os.fsencode(folder), _WATCHED)
            except (FileNotFoundError, NotADirectoryError):
                return  # The call will fail too.
            except OSError:
                change.doubt = UNWATCHED
                return
        change.key = self._watches[folder], name

    def keep_closes_apart(self, change: OpenChange) -> None:
        """The kernel merges like events that follow each other, so another program's close could
        hide in the command's. A second watch puts an event of its own between them."""
        if self._queue and change.spacer is None:
            with suppress(OSError):
                change.spacer = self._queue.add_watch(os.fsencode(change.path), _CLOSE)

    def listen(self, change: OpenChange) -> None:
        if change.key:
            self._by_key[change.key] = change
        self.stirred[change.path] = change

    def remove(self, change: OpenChange) -> None:
        self._drop_spacer(change)
        del self.by_path[change.path]
        self.stirred.pop(change.path, None)
        if change.key and self._by_key.get(change.key) is change:
            del self._by_key[change.key]

    def forget_folders(self) -> None:
        """A name may stand for another folder from now on."""
        self._watches.clear()

    def catch_up(self) -> None:
        for watch, mask, _, name in self._queue.read(timeout=0) if self._queue else ():
            if watch < 0:  # The queue has overflowed.
                for change in self.by_path.values():
                    change.doubt, change.handles, change.awaited = UNWATCHED, 0, 0
            elif found := self._by_key.get((watch, name)):
                self.stirred[found.path] = found
                if mask & found.awaited:
                    found.awaited &= ~(_DEPARTURE if mask & _DEPARTURE else mask)
                elif found.handles and mask & (_CLOSE | _MODIFY):
                    found.handles -= bool(mask & _CLOSE)
                    if not found.handles:
                        self._drop_spacer(found)
                elif not mask & (_DEPARTURE | flags.ISDIR):
                    found.doubt = SHARED

    def close(self) -> None:
        if self._queue:
            with suppress(OSError):
                self._queue.close()

    def _drop_spacer(self, change: OpenChange) -> None:
        if self._queue and change.spacer is not None:
            with suppress(OSError):
                self._queue.rm_watch(change.spacer)
        change.spacer = None
