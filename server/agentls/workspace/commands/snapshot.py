"""A copy of each file below a root, so that what a command overwrites can come back. Blocking."""

import os
import stat
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

from agentls.system.folders import Folder
from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import FOLDER_MODE, Content
from agentls.workspace.disk.ignore import RULES_FILE, Ignores
from agentls.workspace.disk.paths import MARKERS, FileError
from agentls.workspace.store.snapshots import StoredSnapshot, Update
from agentls.workspace.store.undo_store import Reference, UndoStore, digest_of
from agentls.workspace.watch.tree import Tree

MAX_SNAPSHOT_BYTES = 512 * 2**20
SMALL_BYTES = 2**18
"""Larger files are copied last, so that they are the ones to miss out."""
BATCH_FILES = 500
BATCH_BYTES = 4 * 2**20

IGNORED = "It is ignored, so no copy is kept."
GENERATED = "It lies in an ignored or generated folder, so no copy is kept."
SECRET = "It is a secret file, so no copy is kept."
TOO_LARGE = f"It is larger than {disk.MAX_FILE_BYTES // 2**20} MiB, so no copy is kept."
NO_ROOM = f"Copies of this folder's files have reached {MAX_SNAPSHOT_BYTES // 2**20} MiB."
UNREADABLE = "It could not be read."


class Entry(NamedTuple):
    signature: int
    mode: int = stat.S_IFREG
    size: int = 0
    digest: bytes | None = None
    why_not: str = ""
    """Why there is no copy."""

    @property
    def reference(self) -> Reference:
        return self.digest, self.mode


class Difference(NamedTuple):
    name: str
    old: Entry | None
    new: Entry | None


_FOLDER = Entry(0, FOLDER_MODE, 0, digest_of(b""))
_CLOSED = Entry(0, FOLDER_MODE, why_not=GENERATED)


class Snapshot:
    def __init__(self, tree: Tree, store: UndoStore, ignores: Callable[[], Ignores]) -> None:
        self._tree = tree
        self._stored = StoredSnapshot(store, tree.root)
        self._read_ignores = ignores
        self.ignores = ignores()
        self._entries = {name: Entry(*facts) for name, facts in self._stored.files().items()}
        self._bytes = sum(entry.size for entry in self._entries.values())
        self._touched = tree.follow()
        self._touched.update(dict.fromkeys(self._entries, False))
        self._batch: list[Update] = []
        self._batch_bytes = 0

    def update(self, is_secret: Callable[[str], bool]) -> list[Difference]:
        """Catch up with the tree, and return what differs."""
        if any(name.endswith(RULES_FILE) for name in self._touched):
            self.ignores = self._read_ignores()
            for name, entry in self._entries.items():
                if entry.why_not in (IGNORED, GENERATED):
                    self._touched.setdefault(name, False)
        found: list[Difference] = []
        wanted = []
        for name, sure in self._touched.items():
            old, new = self._entries.get(name), self._without_reading(name, is_secret)
            if not new or new.why_not or new is _FOLDER:
                if old != new or (sure and new is _CLOSED):
                    found += self._set(name, new, None)
            elif sure or not old or not old.digest or old.signature != new.signature:
                wanted.append(name)
        large: list[str] = []
        found += self._copy(wanted, large)
        found += self._copy(large, None)
        self._flush()
        self._touched.clear()
        return found

    def _without_reading(self, name: str, is_secret: Callable[[str], bool]) -> Entry | None:
        if folder := self._tree.folders.get(name):
            if name.rpartition("/")[2] in MARKERS:
                return None  # It may be the sandbox's mount point.
            return _CLOSED if folder.closed or self.ignores.covers(name, folder=True) else _FOLDER
        if (signature := self._tree.signature(name)) is None:
            return None
        old = self._entries.get(name)
        if old and old.digest and old.mode != FOLDER_MODE:
            return Entry(signature)
        if self.ignores.covers(name.rpartition("/")[0], folder=True):
            return Entry(signature, why_not=GENERATED)
        if is_secret(name):
            return Entry(signature, why_not=SECRET)
        return Entry(signature, why_not=IGNORED if self.ignores.ignores(name, folder=False) else "")

    def _copy(self, names: list[str], large: list[str] | None) -> Iterator[Difference]:
        parted = sorted(name.rpartition("/") for name in names)
        for above, group in groupby(parted, key=lambda parts: parts[0]):
            left = {"".join(parts): parts[2] for parts in group}
            with suppress(OSError), disk.open_folder(self._tree.root / above) as folder:
                for name, last in list(left.items()):
                    with suppress(OSError):
                        status = folder.status(last)
                        if large is not None and status.st_size > SMALL_BYTES:
                            large.append(name)
                        else:
                            yield from self._set(name, *self._read(name, folder, last, status))
                        del left[name]
            for name in left:
                entry = Entry(self._tree.signature(name) or 0, why_not=UNREADABLE)
                yield from self._set(name, entry, None)

    def _read(
        self, name: str, folder: Folder, last: str, status: os.stat_result
    ) -> tuple[Entry | None, Content | None]:
        signature, old = disk.signature(status), self._entries.get(name)
        if self._bytes - (old.size if old else 0) + status.st_size > MAX_SNAPSHOT_BYTES:
            too_large = status.st_size > disk.MAX_FILE_BYTES
            return Entry(signature, why_not=TOO_LARGE if too_large else NO_ROOM), None
        try:
            content = disk.read_in(folder, last)
        except FileError:
            return Entry(signature, why_not=TOO_LARGE), None
        if content is None:
            return None, None
        return Entry(signature, content.mode, len(content.data), digest_of(content.data)), content

    def _set(self, name: str, new: Entry | None, content: Content | None) -> list[Difference]:
        old = self._entries.pop(name, None)
        if new:
            self._entries[name] = new
        self._bytes += (new.size if new else 0) - (old.size if old else 0)
        difference = Difference(name, old, new)
        if old != new and (content or (old and old.digest and old is not _FOLDER)):
            copy = (new[:4], content) if new and content else None
            self._batch.append(Update(name, old.digest if old else None, copy))
            self._batch_bytes += len(content.data) if content else 0
            if len(self._batch) >= BATCH_FILES or self._batch_bytes >= BATCH_BYTES:
                self._flush()
        if old and new and old.digest and new.digest:
            return [difference] if old.reference != new.reference else []
        if old and new and old.signature == new.signature and (old, new) != (_CLOSED, _CLOSED):
            return []
        return [difference] if old or new else []

    def _flush(self) -> None:
        if self._batch:
            self._stored.apply(self._batch)
        self._batch, self._batch_bytes = [], 0

    def is_stored(self) -> bool:
        """False once the store has dropped this snapshot to make room."""
        return self._stored.exists()

    def close(self) -> None:
        self._tree.unfollow(self._touched)
