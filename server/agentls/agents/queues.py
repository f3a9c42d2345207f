"""Steers and follow-ups: stored messages that wait for their moment in a turn."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentls.agents.entries import Entry, message_data, to_message
from agentls.agents.hooking import screen
from agentls.agents.host import Client
from agentls.agents.prompts import Prompt
from agentls.agents.records import new_id
from agentls.store.database import Write, decode, encode
from agentls_protocol.control import Composed, Queued, QueueKind
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event, MessageAdded, QueueChanged

if TYPE_CHECKING:
    from agentls.agents.agent import Agent
    from agentls.agents.turn import Turn

MAX_QUEUED = 100
MAX_EVENT_CHARS = 16_000
"""Every change is stored as an event, so one must not repeat a long queue."""


@dataclass(slots=True, eq=False)
class Item:
    id: str
    kind: QueueKind
    prompt: Prompt
    holder: Client | None = None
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


def read_queue(connection: sqlite3.Connection, agent_id: str) -> list[Item]:
    select = "SELECT id, kind, text, data FROM queue WHERE agent_id = ? ORDER BY rowid"
    items = []
    for item_id, kind, text, stored in connection.execute(select, (agent_id,)).fetchall():
        data = decode(stored)
        items.append(
            Item(item_id, kind, Prompt(to_message(connection, text, data), data.get("extra", {})))
        )
    return items


def waiting(agent: "Agent") -> list[Queued]:
    return [item.shown for item in agent.queue]


def next_item(agent: "Agent", *kinds: QueueKind) -> Item | None:
    """Of the first kind that has one ready. A held message keeps those behind it waiting."""
    firsts = (next((item for item in agent.queue if item.kind == kind), None) for kind in kinds)
    return next((item for item in firsts if item and not item.held), None)


async def enqueue(agent: "Agent", kind: QueueKind, prompt: Prompt) -> Queued:
    if len(agent.queue) >= MAX_QUEUED:
        raise AgentlsError("too_large", f"{MAX_QUEUED} messages are waiting, which is the limit.")
    agent.queue.append(item := Item(new_id("item"), kind, prompt))
    await agent.commit(_changed(agent), _store(agent, item))
    return item.shown


def hold(agent: "Agent", item_id: str, holder: Client | None) -> Composed:
    """No turn takes it while `holder` is there."""
    item = _find(agent, item_id)
    item.holder = holder
    return item.prompt.composed()


async def edit(agent: "Agent", item_id: str, prompt: Prompt) -> None:
    item = _find(agent, item_id)
    item.prompt, item.holder = prompt, None
    await agent.commit(_changed(agent), _store(agent, item))


async def remove(agent: "Agent", item_id: str) -> None:
    await agent.commit(*take_out(agent, [_find(agent, item_id)]))


async def take_all(agent: "Agent") -> list[Composed]:
    if items := list(agent.queue):
        await agent.commit(*take_out(agent, items))
    return [item.prompt.composed() for item in items]


def take_out(agent: "Agent", items: Sequence[Item]) -> list[Event | Write]:
    """Commit the result."""
    agent.queue = [item for item in agent.queue if item not in items]
    rows = [(item.id,) for item in items]
    return [_changed(agent), lambda db: db.executemany("DELETE FROM queue WHERE id = ?", rows)]


async def drain(turn: "Turn", *kinds: QueueKind) -> bool:
    """Move waiting messages of one kind into the history, if the hooks let them through.

    There is no pause between finding none and returning False, so a turn overlooks none.
    """
    agent, setup, entered = turn.agent, turn.setup, False
    while item := next_item(agent, *kinds):
        prompt = item.prompt
        decided = await screen(turn, prompt.message.text)
        if item is not next_item(agent, item.kind) or item.prompt is not prompt:
            continue  # It was changed while the hooks ran.
        if decided.deny:
            await agent.commit(*take_out(agent, [item]))
            continue
        agent.history.add(item.kind, prompt.message, turn.id, prompt.extra)
        added = MessageAdded(
            turn_id=turn.id, kind=item.kind, text=prompt.shown_text, attachments=prompt.names
        )
        await agent.commit(added, *take_out(agent, [item]))
        if decided.prompt:
            await turn.note(decided.prompt)
        entered, kinds = True, (item.kind,)
        if (setup.options.drain or setup.profile.drain) == "one":
            break
    return entered


def give_back(agent: "Agent", entries: Sequence[Entry]) -> list[Event | Write]:
    """Messages that have left the branch wait again, ahead of the rest. Commit the result."""
    items = [
        Item(new_id("item"), entry.kind, Prompt(entry.message, entry.extra))
        for entry in entries
        if entry.kind in ("steer", "follow_up")
    ]
    if not items:
        return []
    agent.queue = [*items, *agent.queue]
    return [
        lambda db: db.execute("DELETE FROM queue WHERE agent_id = ?", (agent.id,)),
        *(_store(agent, item) for item in agent.queue),
        _changed(agent),
    ]


def _find(agent: "Agent", item_id: str) -> Item:
    if item := next((item for item in agent.queue if item.id == item_id), None):
        return item
    raise AgentlsError("not_found", "No such message is waiting; the turn may have taken it.")


def _changed(agent: "Agent") -> QueueChanged:
    items, room = list[Queued](), MAX_EVENT_CHARS
    for item in agent.queue:
        if (room := room - len(encode(item.shown.to_json()))) < 0:
            break
        items.append(item.shown)
    turn_id = agent.turn.id if agent.turn else None
    return QueueChanged(turn_id=turn_id, items=items, more=len(agent.queue) - len(items) or None)


def _store(agent: "Agent", item: Item) -> Write:
    message, extra = item.prompt
    item_id, kind = item.id, item.kind

    def write(connection: sqlite3.Connection) -> None:
        data = encode(message_data(connection, message, agent.id, item_id) | {"extra": extra})
        connection.execute(
            "INSERT INTO queue VALUES (?, ?, ?, ?, ?) ON CONFLICT (id)"
            " DO UPDATE SET text = excluded.text, data = excluded.data",
            (item_id, agent.id, kind, message.text, data),
        )

    return write
