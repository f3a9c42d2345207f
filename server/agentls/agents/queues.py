"""Steers and follow-ups: stored messages that wait for their moment in a turn."""

import sqlite3
from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentls.agents.entries import message_data, to_message
from agentls.agents.records import new_id
from agentls.models.types import Message
from agentls.store.database import Write, decode, encode
from agentls_protocol.control import Queued, QueueKind
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event, MessageAdded, QueueChanged

if TYPE_CHECKING:
    from agentls.agents.agent import Agent
    from agentls.agents.turn import Turn

MAX_QUEUED = 100
MAX_SHOWN_CHARS = 20_000


@dataclass(slots=True)
class Item:
    id: str
    kind: QueueKind
    message: Message
    taken: bool = False

    @property
    def shown(self) -> Queued:
        return Queued(item_id=self.id, kind=self.kind, text=self.message.text[:MAX_SHOWN_CHARS])


def read_queue(connection: sqlite3.Connection, agent_id: str) -> list[Item]:
    select = "SELECT id, kind, text, data, taken FROM queue WHERE agent_id = ? ORDER BY rowid"
    return [
        Item(item_id, kind, to_message(text, decode(data)), bool(taken))
        for item_id, kind, text, data, taken in connection.execute(select, (agent_id,)).fetchall()
    ]


def waiting(agent: "Agent") -> list[Queued]:
    return [item.shown for item in agent.queue if not item.taken]


async def enqueue(agent: "Agent", kind: QueueKind, message: Message) -> Queued:
    if len(waiting(agent)) >= MAX_QUEUED:
        raise AgentlsError("too_large", f"{MAX_QUEUED} messages are waiting, which is the limit.")
    agent.queue.append(item := Item(new_id("item"), kind, message))
    await agent.commit(_changed(agent), _store(agent, item))
    return item.shown


async def replace(agent: "Agent", item_id: str, message: Message | None) -> None:
    """None removes the item."""
    item = next((item for item in agent.queue if item.id == item_id and not item.taken), None)
    if item is None:
        raise AgentlsError("not_found", "No such message is waiting; the turn may have taken it.")
    if message:
        item.message = message
    else:
        agent.queue.remove(item)
    await agent.commit(_changed(agent), _store(agent, item) if message else _delete(item))


async def drain(turn: "Turn", kind: QueueKind) -> bool:
    """Move waiting messages into the history. False, without pausing, if there are none."""
    agent, setup = turn.agent, turn.setup
    items = [item for item in agent.queue if item.kind == kind and not item.taken]
    if not items:
        return False
    parts: list[Event | Write] = []
    for item in items[: 1 if (setup.options.drain or setup.profile.drain) == "one" else None]:
        item.taken = True
        agent.history.add(kind, item.message, turn.id)
        parts += MessageAdded(turn_id=turn.id, kind=kind, text=item.shown.text), _store(agent, item)
    await agent.commit(*parts, _changed(agent))
    return True


async def settle(turn: "Turn", *, failed: bool) -> list[Event | Write]:
    """What to commit with the turn's end: its messages are done with, or wait again."""
    agent = turn.agent
    taken = [item for item in agent.queue if item.taken]
    if not failed:
        agent.queue = [item for item in agent.queue if not item.taken]
        return [_delete(item) for item in taken]
    if not taken:
        return []
    # Those that the model never answered leave the branch, or it would read them twice.
    head = agent.progress.head
    for entry in reversed(agent.history.entries):
        if entry.id == head and entry.kind in ("steer", "follow_up") and entry.turn_id == turn.id:
            head = entry.parent_id
    await agent.move_head(head)
    for item in taken:
        item.taken = False
    return [*(_store(agent, item) for item in taken), _changed(agent)]


def _changed(agent: "Agent") -> QueueChanged:
    return QueueChanged(turn_id=agent.turn.id if agent.turn else None, items=waiting(agent))


def _store(agent: "Agent", item: Item) -> Write:
    data = encode(message_data(item.message))
    row = (item.id, agent.id, item.kind, item.taken, item.message.text, data)
    return lambda connection: connection.execute(
        "INSERT INTO queue VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (id)"
        " DO UPDATE SET taken = excluded.taken, text = excluded.text, data = excluded.data",
        row,
    )


def _delete(item: Item) -> Write:
    return lambda connection: connection.execute("DELETE FROM queue WHERE id = ?", (item.id,))
