"""The text of each file as an agent last knew it: the base of its next whole-file write.

An empty text tells the agent nothing, so it must view that file before it writes over it.
"""

import asyncio
import logging
import stat
from collections.abc import Sequence
from pathlib import Path

from agentls.workspace.disk.paths import FileError
from agentls.workspace.store.journal import Change
from agentls.workspace.store.seen_texts import SeenTexts, Texts
from agentls.workspace.store.undo_store import UndoStore, fetch
from agentls.workspace.text.merge import merge
from agentls.workspace.views.buffers import text_of

STORE_AFTER_SECONDS = 1.0
MAX_WAITING_CHARS = 16 * 2**20


class Seen:
    """Stored a moment later, so that a read waits for no write."""

    def __init__(self, store: UndoStore) -> None:
        self._store = store
        self._texts = SeenTexts(store)
        self._waiting: dict[tuple[str, Path], str] = {}
        self._chars = 0
        self._storing = asyncio.Lock()
        self._timer: asyncio.TimerHandle | None = None
        self._tasks: set[asyncio.Task[None]] = set()

    def note(self, agent_id: str, path: Path, text: str) -> None:
        self._waiting[agent_id, path] = text
        self._chars += len(text)
        if self._chars > MAX_WAITING_CHARS:
            self.flush_soon()
        elif self._timer is None:
            loop = asyncio.get_running_loop()
            self._timer = loop.call_later(STORE_AFTER_SECONDS, self.flush_soon)

    async def get(self, agent_id: str, path: Path) -> str | None:
        async with self._storing:
            if (text := self._waiting.get((agent_id, path))) is not None:
                return text
            return await asyncio.to_thread(self._texts.load, agent_id, path)

    async def flush(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._chars = None, 0
        async with self._storing:
            texts, self._waiting = self._waiting, {}
            if texts:
                await asyncio.to_thread(self._save, texts)

    def flush_soon(self) -> None:
        task = asyncio.create_task(self.flush())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    def follow(self, agent_id: str, changes: Sequence[Change]) -> None:
        """Blocking, after a `flush`. An agent knows what its own command did."""
        known = self._texts.paths(agent_id)
        for path, old, new, *_ in (change for change in changes if str(change.path) in known):
            with self._store.transaction(writing=False) as db:
                was, now = text_of(fetch(db, *old)), text_of(fetch(db, *new))
            seen = self._texts.load(agent_id, path) or ""
            if now is not None and (seen or not was):
                self._save({(agent_id, path): now if was is None else merge(was, seen, now).text})

    def introduce(self, agent_id: str, changes: Sequence[Change]) -> None:
        """Blocking. The files that it knows only as its command left them."""
        written = {c.path: c.new[0] for c in changes if stat.S_ISREG(c.new[1] or 0)}
        self._texts.add_unknown(agent_id, written)

    def outdate(self, agent_id: str, heir_id: str) -> None:
        """Blocking, after a `flush`. The heir may know any older text of the agent's files."""
        self._texts.blank(agent_id, heir_id)

    def _save(self, texts: Texts) -> None:
        try:
            self._texts.save(texts)
        except FileError as error:
            logging.getLogger(__name__).warning("%s", error)
