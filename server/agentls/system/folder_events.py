"""Which entries of some folders were touched, from the kernel's queue. Blocking, and Linux only.

The kernel queues an event within the call that causes it, so one read after a command has ended
is complete. A watcher with a thread of its own cannot promise that.
"""

import errno
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from inotify_simple import INotify  # type: ignore[import-untyped]


HAS_INOTIFY = sys.platform == "linux"
_WATCH_ENDED = 0x8000  # IN_IGNORED


class FolderEvents:
    def __init__(self) -> None:
        self._queue: INotify | None = None
        self._mask = 0
        self._folders: dict[int, str] = {}
        self._watches: dict[str, int] = {}
        if sys.platform == "linux":
            import inotify_simple

            flags = inotify_simple.flags
            self._mask = flags.ONLYDIR | flags.DONT_FOLLOW | flags.EXCL_UNLINK | flags.ATTRIB
            self._mask |= flags.MODIFY | flags.CLOSE_WRITE | flags.CREATE | flags.DELETE
            self._mask |= flags.MOVED_FROM | flags.MOVED_TO
            with suppress(OSError):
                self._queue = inotify_simple.INotify()

    @property
    def descriptor(self) -> int | None:
        """Readable when there are events. None if the kernel has refused to watch."""
        return int(self._queue.fileno()) if self._queue else None

    def watch(self, name: str, path: str) -> None:
        if self._queue is None:
            return
        try:
            watch = self._queue.add_watch(path, self._mask)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.ENOMEM):
                self.close()
            return
        self._folders[watch], self._watches[name] = name, watch

    def unwatch(self, name: str) -> None:
        watch = self._watches.pop(name, None)
        # A folder that has moved keeps its watch, maybe under its new name already.
        if self._queue and watch is not None and self._folders.get(watch) == name:
            del self._folders[watch]
            with suppress(OSError):
                self._queue.rm_watch(watch)

    def drain(self) -> set[tuple[str, str]] | None:
        """Folders with an entry's name, or None if some may be missing."""
        if self._queue is None:
            return None
        touched, complete = set(), True
        while events := self._queue.read(timeout=0):
            for event in events:
                complete &= event.wd >= 0
                if event.mask & _WATCH_ENDED:
                    # Only the root has no folder above to report that it was replaced.
                    complete &= self._folders.pop(event.wd, None) != ""
                if event.name and event.wd in self._folders:
                    touched.add((self._folders[event.wd], event.name))
            if len(events) < 100:
                break  # A program that never stops writing must not hold us here.
        return touched if complete else None

    def close(self) -> None:
        if self._queue:
            self._queue.close()
        self._queue = None
