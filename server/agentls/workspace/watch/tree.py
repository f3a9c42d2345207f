"""The names below a root with their signatures, kept current without walking it again. Blocking."""

import os
import stat
import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from agentls.system.folder_events import FolderEvents
from agentls.system.folders import Entry
from agentls.workspace.disk import disk
from agentls.workspace.disk.ignore import ALWAYS_IGNORED
from agentls.workspace.disk.paths import relative

MAX_ENTRIES = 500_000
ALWAYS_WALKED_FILES = 1000
"""A walk also sees what the kernel does not report, such as another host's write to a share."""
GENERATED_MARKS = frozenset(("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta"))
COARSE_CLOCK_NS = 2 * 10**9

Touched = dict[str, bool]
"""By name, whether to distrust its signature."""


@dataclass(slots=True)
class Folder:
    identity: int
    closed: bool = False
    """Not looked into: git's own, a tool's output, unreadable, or past the limit."""
    files: dict[str, int] = field(default_factory=dict)
    folders: set[str] = field(default_factory=set)


class Tree:
    """The root's own name is empty."""

    def __init__(self, root: Path, skipped: Path) -> None:
        self.root = root
        self._skipped = relative(skipped, root)
        self.folders: dict[str, Folder] = {}
        self.full = False
        self.locked: set[str] = set()
        """Folders whose mode keeps their owner from looking inside."""
        self.size = 0
        self._events: FolderEvents | None = None
        self._followers: list[Touched] = []
        self._walked_at = 0
        self._signed = False
        self._must_walk = False

    def sign(self) -> None:
        """Until this is called, a large tree's first walk saves time and takes no signatures."""
        if not self._signed:
            self._signed = self._must_walk = True
            self.refresh()

    def follow(self) -> Touched:
        """Starts with every name, and gains those that change. The follower empties it."""
        self._followers.append(dict.fromkeys(self.names(), False))
        return self._followers[-1]

    def unfollow(self, touched: Touched) -> None:
        self._followers = [other for other in self._followers if other is not touched]

    def names(self) -> Iterator[str]:
        for name, folder in self.folders.items():
            if name:
                yield name
            yield from (join(name, entry) for entry in folder.files)

    def signature(self, name: str) -> int | None:
        above, _, last = name.rpartition("/")
        folder = self.folders.get(above)
        return folder.files.get(last) if folder else None

    def refresh(self) -> None:
        self._events = self._events or FolderEvents()
        touched = self._events.drain()
        identity = os.stat(self.root).st_ino
        if "" not in self.folders or self.folders[""].identity != identity:
            self._drop("")
            self.folders[""], touched = Folder(identity), None
        pending: deque[str] = deque()
        started = time.time_ns()
        if touched is None or self._must_walk or self.size < ALWAYS_WALKED_FILES:
            pending.append("")
        for name, entry in sorted(touched or ()):
            if (folder := self.folders.get(name)) and folder.closed:
                self._touch(name, True)
            elif folder:
                self._update(name, entry, _status(self.root, name, entry), pending, True)
        while pending:
            self._scan(pending.popleft(), pending)
        self._walked_at, self._must_walk = started, False

    def close(self) -> None:
        if self._events:
            self._events.close()

    def _scan(self, name: str, pending: deque[str]) -> None:
        if not (folder := self.folders.get(name)):
            return
        path, last = self.root / name, name.rpartition("/")[2]
        if self._events and last != ".git":
            self._events.watch(name, str(path))
        if folder.closed:
            return
        is_new = bool(name) and not folder.files and not folder.folders
        if is_new and (last == ".git" or last in ALWAYS_IGNORED or self.size > MAX_ENTRIES):
            self.full |= self.size > MAX_ENTRIES
            folder.closed = True
            return
        try:
            with disk.scan(path) as entries:
                names = {entry.name for entry in entries}
                if is_new and not GENERATED_MARKS.isdisjoint(names):
                    folder.closed = True
                    return
                for gone in (folder.files.keys() | folder.folders) - names:
                    self._update(name, gone, None, pending, False)
                if is_new and not self._signed and self.size >= ALWAYS_WALKED_FILES:
                    entries = self._take_unsigned(name, entries)
                for entry in entries:
                    self._update(name, entry.name, _entry_status(entry), pending, False)
        except OSError:
            folder.closed = is_new  # Unreadable, replaced just now, or nested too deep.

    def _take_unsigned(self, name: str, entries: list[Entry]) -> list[Entry]:
        """Takes a new folder's plain files, and returns its other entries."""
        files = self.folders[name].files
        for entry in entries:
            if entry.is_file(follow_symlinks=False) and entry.name[0] != ".":
                files[entry.name] = 0
        self.size += len(files)
        for touched in self._followers:
            touched.update({f"{name}/{entry}": False for entry in files})
        return [entry for entry in entries if entry.name not in files]

    def _update(
        self, name: str, entry: str, status: os.stat_result | None, pending: deque[str], sure: bool
    ) -> None:
        """`sure`: an event named the entry. Otherwise this is a walk, which goes on downward."""
        folder, full_name = self.folders[name], join(name, entry)
        kind = stat.S_IFMT(status.st_mode) if status and full_name != self._skipped else 0
        if entry in folder.folders and not (
            status and kind == stat.S_IFDIR and self.folders[full_name].identity == status.st_ino
        ):
            folder.folders.discard(entry)
            self._drop(full_name)
        if status and kind in (stat.S_IFREG, stat.S_IFLNK):
            if entry.startswith(disk.TEMPORARY_PREFIX):
                return
            known, signature = folder.files.get(entry), disk.signature(status)
            racy = known is not None and status.st_ctime_ns > self._walked_at - COARSE_CLOCK_NS
            if sure or racy or known != signature:
                self.size += known is None
                folder.files[entry] = signature
                self._touch(full_name, sure or racy)
            return
        if folder.files.pop(entry, None) is not None:
            self.size -= 1
            self._touch(full_name, True)
        if status and kind == stat.S_IFDIR:
            if entry not in folder.folders:
                folder.folders.add(entry)
                self.folders[full_name] = Folder(status.st_ino)
                self._touch(full_name, False)
            if (status.st_mode & 0o500 != 0o500) != (full_name in self.locked):
                self.locked ^= {full_name}
                self._touch(full_name, False)
            # Even a known folder: one made in place of another often gets the same inode.
            pending.append(full_name)

    def _drop(self, name: str) -> None:
        pending = [name] if name in self.folders else []
        while pending:
            folder = self.folders.pop(name := pending.pop())
            if self._events:
                self._events.unwatch(name)
            self.size -= len(folder.files)
            self.locked.discard(name)
            pending += (join(name, entry) for entry in folder.folders)
            for gone in (name, *(join(name, entry) for entry in folder.files)):
                self._touch(gone, True)

    def _touch(self, name: str, sure: bool) -> None:
        for touched in self._followers if name else ():
            touched[name] = sure or touched.get(name, False)


def join(folder: str, entry: str) -> str:
    return f"{folder}/{entry}" if folder else entry


def _status(root: Path, folder: str, entry: str) -> os.stat_result | None:
    try:
        return os.lstat(os.path.join(root, folder, entry))
    except OSError:
        return None


def _entry_status(entry: Entry) -> os.stat_result | None:
    try:
        return entry.stat(follow_symlinks=False)
    except OSError:
        return None
