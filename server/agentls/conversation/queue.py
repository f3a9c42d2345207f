"""Steers and follow-ups: stored messages that wait for their moment in a turn."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

from agentls.conversation.change import Commit, Part
from agentls.conversation.entry import Entry
from agentls.conversation.prompt import Prompt
from agentls.conversation.records import Progress, new_id
from agentls.conversation.store import queue as store
from agentls.store.database import Write, encode
from agentls_protocol.control import Composed, Queued, QueueKind
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import QueueChanged

MAX_QUEUED = 100
MAX_EVENT_CHARS = 16_000
"""Every change is stored as an event, so one must not repeat a long queue."""


class Holder(Protocol):
    gone: bool


@dataclass(slots=True, eq=False)
class Item:
    id: str
    kind: QueueKind
    prompt: Prompt
    holder: Holder | None = None
    """The client in which it is being edited."""
    overdue: bool = False
    """A turn completed without it, because it or one before it was held."""

    @property
    def held(self) -> bool:
        return bool(self.holder and not self.holder.gone)

    @property
    def shown(self) -> Queued:
        text, names = self.prompt.shown_text, self.prompt.names
        return Queued(item_id=self.id, kind=self.kind, text=text, attachments=names)


class Queue:
    def __init__(
        self, agent_id: str, rows: Iterable[store.Row], progress: Progress, commit: Commit
    ) -> None:
        self._agent_id = agent_id
        self._items = [Item(*row) for row in rows]
        self._progress = progress
        self._commit = commit

    def waiting(self) -> list[Queued]:
        return [item.shown for item in self._items]

    def next(self, *kinds: QueueKind) -> Item | None:
        """Of the first kind that has one ready. A held message keeps those behind it waiting."""
        firsts = (next((one for one in self._items if one.kind == kind), None) for kind in kinds)
        return next((item for item in firsts if item and not item.held), None)

    async def add(self, kind: QueueKind, prompt: Prompt) -> Queued:
        if len(self._items) >= MAX_QUEUED:
            message = f"{MAX_QUEUED} messages are waiting, which is the limit."
            raise AgentlsError("too_large", message)
        self._items.append(item := Item(new_id("item"), kind, prompt))
        await self._commit(self._changed(), self._stored(item))
        return item.shown

    def hold(self, item_id: str, holder: Holder | None) -> Composed:
        """No turn takes it while `holder` is there."""
        item = self._find(item_id)
        item.holder = holder
        return item.prompt.composed()

    async def edit(self, item_id: str, prompt: Prompt) -> None:
        item = self._find(item_id)
        item.prompt, item.holder = prompt, None
        await self._commit(self._changed(), self._stored(item))

    async def remove(self, item_id: str) -> None:
        await self._commit(*self.take_out([self._find(item_id)]))

    async def take_all(self) -> list[Composed]:
        if items := list(self._items):
            await self._commit(*self.take_out(items))
        return [item.prompt.composed() for item in items]

    def take_out(self, items: Sequence[Item]) -> list[Part]:
        """Commit the result."""
        self._items = [item for item in self._items if item not in items]
        return [self._changed(), store.delete([item.id for item in items])]

    def give_back(self, entries: Sequence[Entry]) -> list[Part]:
        """Messages that have left the branch wait again, ahead of the rest. Commit the result."""
        items = [
            Item(new_id("item"), entry.kind, Prompt(entry.message, entry.extra))
            for entry in entries
            if entry.kind in ("steer", "follow_up")
        ]
        if not items:
            return []
        self._items = [*items, *self._items]
        anew = store.delete([item.id for item in self._items])
        return [anew, *map(self._stored, self._items), self._changed()]

    def mark_overdue(self, overdue: bool) -> None:
        for item in self._items:
            item.overdue = overdue

    def _find(self, item_id: str) -> Item:
        if item := next((item for item in self._items if item.id == item_id), None):
            return item
        raise AgentlsError("not_found", "No such message is waiting; the turn may have taken it.")

    def _changed(self) -> QueueChanged:
        items, room = list[Queued](), MAX_EVENT_CHARS
        for item in self._items:
            if (room := room - len(encode(item.shown.to_json()))) < 0:
                break
            items.append(item.shown)
        more = len(self._items) - len(items) or None
        return QueueChanged(turn_id=self._progress.turn_id, items=items, more=more)

    def _stored(self, item: Item) -> Write:
        return store.put(self._agent_id, store.Row(item.id, item.kind, item.prompt))
