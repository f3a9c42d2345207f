"""Which files below a root may have changed. Ignored folders and links are not entered.

On Linux it reads the kernel's queue, which costs nothing while idle and is complete whenever it
is read. Elsewhere watchfiles supplies hints. If neither works, it walks the tree now and then.
"""

import asyncio
import logging
import os
import stat
import time
from collections import deque
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agentls.system.folder_events import HAS_INOTIFY, FolderEvents
from agentls.system.waking import wait_for_news
from agentls.workspace.disk.ignore import RULES_FILE, Ignores
from agentls.workspace.disk.paths import relative
from agentls.workspace.watch.tree import GENERATED_MARKS, MAX_ENTRIES, Touched, join

POLL_SECONDS = 2.0
POLL_PAUSE_FACTOR = 200
"""A walk is followed by a pause this many times as long."""

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Folder:
    files: set[str] = field(default_factory=set)
    folders: set[str] = field(default_factory=set)


class Watcher:
    """Names are relative to `root`. `start` and `poll` block, and only one may run at a time."""

    def __init__(self, root: Path, home: Path, skipped: Collection[Path] = ()) -> None:
        self.root = root
        self.repositories: set[str] = set()
        """The folders that hold a `.git`."""
        self.full = False
        self.rules_changed = False
        """The reader resets it."""
        self._home = home
        self._skipped = {relative(path, root) for path in skipped}
        self._folders: dict[str, _Folder] = {}
        self._size = 0
        self._hints: deque[str] = deque()
        self._wake = asyncio.Event()
        self._hinted = not HAS_INOTIFY
        self._next_walk = 0.0

    @property
    def polling(self) -> bool:
        """Also while the root is missing, since nothing reports its return."""
        return (self._events.descriptor is None and not self._hinted) or "" not in self._folders

    def start(self) -> None:
        self._events = FolderEvents()
        if not HAS_INOTIFY:
            self._events.close()
        self._earlier = self._ignores = Ignores(self.root, self._home)
        self._walk("")
        self._next_walk = time.monotonic() + POLL_SECONDS

    def close(self) -> None:
        self._events.close()

    def names(self, top: str = "") -> Iterator[str]:
        """Also the files that are ignored in a folder that is not."""
        for name in self._below(top):
            prefix = f"{name}/" if name else ""
            yield from [prefix + entry for entry in self._folders[name].files]

    def ignores(self, name: str) -> bool:
        return self._ignores.covers(name, folder=False)

    def ignored_before(self, name: str) -> bool:
        """By the rules that held before the last poll."""
        return self._earlier.covers(name, folder=False)

    def hint(self, path: Path) -> None:
        if name := relative(path, self.root):
            self._hints.append(name)
            self.wake()

    def wake(self) -> None:
        self._wake.set()

    async def wait(self, seconds: float | None) -> None:
        if self.polling:
            seconds = min(seconds or POLL_SECONDS, POLL_SECONDS)
        await wait_for_news(self._wake, self._events.descriptor, seconds)

    async def take_hints(self) -> None:
        """Runs for as long as the system's own watcher works, where there is no inotify."""
        if not self._hinted:
            return
        from watchfiles import awatch

        try:
            async for changes in awatch(self.root, watch_filter=None, debounce=200, step=20):
                for _, path in changes:
                    self.hint(Path(path))
        except Exception as error:  # It has many ways to fail, and polling serves for all.
            logger.warning("Cannot watch %s: %s", self.root, error)
        self._hinted = False
        self.wake()

    def poll(self) -> Touched:
        """The files that an event named (True), or that only their signatures can tell (False)."""
        self._earlier = self._ignores
        listened = self._events.descriptor is not None
        events = self._events.drain()
        lost = listened and events is None
        entries = events or set()
        while self._hints:
            folder, _, entry = self._hints.popleft().rpartition("/")
            entries.add((folder, entry))
        touched: Touched = {}
        rules_changed = any(e == RULES_FILE and folder in self._folders for folder, e in entries)
        due = self.polling and time.monotonic() >= self._next_walk
        for folder, entry in sorted(entries):
            if folder in self._folders:
                self._update(folder, entry, touched)
        if rules_changed or lost or due:
            self._renew(touched, only_gone=not (lost or due))
        self.rules_changed |= rules_changed
        return touched

    def _renew(self, touched: Touched, *, only_gone: bool) -> None:
        started, before = time.monotonic(), set(self.names())
        watched, self._folders, self._size = self._folders, {}, 0
        self._ignores = Ignores(self.root, self._home)
        self._walk("")
        for name in watched.keys() - self._folders.keys():
            self._events.unwatch(name)
        now = set(self.names())
        for name in before - now if only_gone else before | now:
            touched.setdefault(name, False)
        pause = (time.monotonic() - started) * POLL_PAUSE_FACTOR
        self._next_walk = time.monotonic() + max(pause, POLL_SECONDS)

    def _update(self, above: str, entry: str, touched: Touched) -> None:
        folder, name, mode = self._folders[above], join(above, entry), 0
        with suppress(OSError):
            mode = os.lstat(f"{self.root}/{name}").st_mode
        if entry in GENERATED_MARKS and above and mode:
            # It has turned into a tool's folder.
            self._update(*above.rpartition("/")[::2], touched)
            return
        if entry == ".git":
            self.repositories.add(above)
        if entry in folder.folders:
            folder.folders.remove(entry)
            touched.update({gone: touched.get(gone, False) for gone in self.names(name)})
            for gone in list(self._below(name)):
                self._size -= len(self._folders.pop(gone).files) + 1
                self._events.unwatch(gone)
            self._ignores = Ignores(self.root, self._home)
        if stat.S_ISREG(mode) or entry in folder.files:
            touched[name] = True
            self._size += stat.S_ISREG(mode) - (entry in folder.files)
            (folder.files.add if stat.S_ISREG(mode) else folder.files.remove)(entry)
        if stat.S_ISDIR(mode) and self._enters(name):
            folder.folders.add(entry)
            self._walk(name)
            touched.update({new: touched.get(new, False) for new in self.names(name)})

    def _enters(self, name: str) -> bool:
        return name not in self._skipped and not self._ignores.ignores(name, folder=True)

    def _below(self, top: str) -> Iterator[str]:
        pending = [top]
        while pending:
            if folder := self._folders.get(name := pending.pop()):
                yield name
                pending += [join(name, entry) for entry in folder.folders]

    def _walk(self, top: str) -> None:
        pending = deque([top])
        while pending and self._size <= MAX_ENTRIES:
            name, folder = pending.popleft(), _Folder()
            path = f"{self.root}/{name}"
            self._events.watch(name, path.rstrip("/") or "/")  # First, so that nothing is missed.
            try:
                with os.scandir(path) as found:
                    entries = list(found)
                folder.files = {e.name for e in entries if e.is_file(follow_symlinks=False)}
                inner = {e.name for e in entries if e.is_dir(follow_symlinks=False)}
            except OSError:
                continue
            if name and not GENERATED_MARKS.isdisjoint(folder.files | inner):
                self._events.unwatch(name)
                continue
            if ".git" in inner or ".git" in folder.files:
                self.repositories.add(name)
            folder.folders = {entry for entry in inner if self._enters(join(name, entry))}
            self._folders[name] = folder
            self._size += len(folder.files) + 1
            pending += [join(name, entry) for entry in folder.folders]
        self.full |= bool(pending)
