"""What is known of one root between commands: its tree, its special files and its snapshot."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from agentls.workspace.commands.snapshot import Difference, Snapshot
from agentls.workspace.commands.survey import Survey
from agentls.workspace.disk.ignore import Ignores
from agentls.workspace.disk.paths import FileError
from agentls.workspace.store.undo_store import UndoStore
from agentls.workspace.watch.tree import Tree

T = TypeVar("T")
MAX_IDLE_TRACKERS = 8


class Tracker:
    """The other methods block, and are called through `run`."""

    def __init__(self, root: Path, store: UndoStore, home: Path, like: Path | None = None) -> None:
        """`like` is the folder whose ignore rules apply, if that is another."""
        self.root = root
        # Reading our own databases as files would release this process's locks on them.
        self.tree = Tree(root, skipped=store.path.parent.resolve())
        self.lock = asyncio.Lock()
        self.users = 0
        self.survey = Survey(self.tree)
        self.guarded: dict[int, set[str]] = {}
        """For each running command that can write, the markers that were there at its start."""
        self._store = store
        self._ignores = lambda: Ignores(like or root, home)
        self._snapshot: Snapshot | None = None

    @property
    def copied(self) -> bool:
        return self._snapshot is not None

    def look(self) -> None:
        self.tree.refresh()
        self.survey.update()

    def differences(self) -> list[Difference]:
        """Since the last call. The first one copies the tree, and finds none."""
        self.tree.sign()
        self.look()
        known = self.copied
        self._snapshot = self._snapshot or Snapshot(self.tree, self._store, self._ignores)
        try:
            found = self._snapshot.update(self.survey.secrets.__contains__)
        except FileError:
            self._drop_snapshot()  # It may believe in copies that were not stored.
            raise
        return found if known else []

    def topmost_ignored(self, name: str) -> str:
        return self._snapshot.ignores.topmost(name) if self._snapshot else name

    def renew_if_dropped(self) -> None:
        if self._snapshot and not self._snapshot.is_stored():
            self._drop_snapshot()

    def _drop_snapshot(self) -> None:
        if self._snapshot:
            self._snapshot.close()
        self._snapshot = None

    async def run(self, work: Callable[[], T]) -> T:
        """In a thread, which keeps the lock even if the caller is cancelled."""
        await self.lock.acquire()
        task = asyncio.create_task(asyncio.to_thread(work))
        task.add_done_callback(lambda _: self.lock.release())
        return await asyncio.shield(task)


class Trackers:
    def __init__(self, store: UndoStore, home: Path) -> None:
        self._store, self._home = store, home
        self._known: dict[Path, Tracker] = {}

    def take(self, root: Path, like: Path | None = None) -> Tracker:
        """The caller must `release` it."""
        tracker = self._known.pop(root, None) or Tracker(root, self._store, self._home, like)
        self._known[root] = tracker
        tracker.users += 1
        return tracker

    def release(self, tracker: Tracker) -> None:
        tracker.users -= 1
        idle = [t for t in self._known.values() if not t.users and not t.lock.locked()]
        for oldest in idle[:-MAX_IDLE_TRACKERS]:
            self._known.pop(oldest.root).tree.close()

    def close(self) -> None:
        for tracker in self._known.values():
            if not tracker.lock.locked():
                tracker.tree.close()
        self._known.clear()
