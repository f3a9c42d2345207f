"""The history tree of each agent."""

import sqlite3
from collections.abc import Sequence
from functools import partial
from typing import Any

from agentls.conversation.entry import Entry
from agentls.conversation.prompt import Prompt
from agentls.conversation.store.events import stored_events
from agentls.conversation.store.queries import unknown_agent
from agentls.models.parts import arranged, layout
from agentls.models.types import Attachment, Call, Message
from agentls.store.database import Database, Write, decode, encode
from agentls.store.media import keep_media, load_media
from agentls_protocol.control import EntryInfo
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

_ROUNDING_SECONDS = 0.0005
"""Events tell their time to the millisecond."""
COLUMNS = "id, parent_id, turn_id, kind, text, data"
ANCESTRY = """
    WITH RECURSIVE branch (id, parent_id, turn_id, kind, seq) AS (
        SELECT id, parent_id, turn_id, kind, seq FROM entries WHERE agent_id = :agent AND id = :head
        UNION ALL
        SELECT e.id, e.parent_id, e.turn_id, e.kind, e.seq FROM branch, entries AS e
        WHERE e.agent_id = :agent AND e.id = branch.parent_id AND branch.kind != :stop
    )
"""
"""Walks from `:head` towards the root, and stops after an entry of the kind `:stop`."""


def message_data(
    connection: sqlite3.Connection, message: Message, agent_id: str, item_id: str | None = None
) -> Json:
    """All but the text, which has a column of its own so that it can be searched.

    This stores its media, for the agent's history or for its queued item.
    """
    data = {
        "role": message.role,
        "attachments": [
            [a.media_type, keep_media(connection, a.data, agent_id, item_id), a.name]
            for a in message.attachments
        ],
        "calls": [[call.id, call.name, call.arguments] for call in message.calls],
        **layout(message),
        "callId": message.call_id,
        "tool": message.tool,
        "isError": message.is_error,
    }
    return {key: value for key, value in data.items() if value}


def to_message(connection: sqlite3.Connection, text: str, data: Json) -> Message:
    plain = Message(
        data["role"],
        text,
        tuple(
            Attachment(kind, load_media(connection, stored), name)
            for kind, stored, name in data.get("attachments", ())
        ),
        tuple(Call(*fields) for fields in data.get("calls", ())),
        call_id=data.get("callId"),
        tool=data.get("tool"),
        is_error=data.get("isError", False),
    )
    return arranged(plain, data)


def to_prompt(connection: sqlite3.Connection, text: str, stored: str) -> Prompt:
    data = decode(stored)
    return Prompt(to_message(connection, text, data), data.get("extra", {}))


def add(agent_id: str, entries: Sequence[Entry], seq: int) -> Write:
    """`seq` is that of the last event which is stored with them."""

    def write(connection: sqlite3.Connection) -> None:
        for entry in entries:
            _insert(connection, agent_id, entry, seq)

    return write


async def read_context(db: Database, agent_id: str, head: int) -> list[Entry]:
    """What the model is sent: the latest summary, what that kept, and all that came since."""
    return await db.read(partial(_context, agent_id=agent_id, head=head))


async def whole_branch(db: Database, agent_id: str, head: int | None = None) -> list[Entry]:
    """By default up to the stored head: a running turn's latest entry may not be stored yet."""

    def read(connection: sqlite3.Connection) -> list[Entry]:
        select = "SELECT json_extract(progress, '$.head') FROM agents WHERE id = ?"
        if not (stored := connection.execute(select, (agent_id,)).fetchone()):
            raise unknown_agent(agent_id)
        return _branch(connection, agent_id, stored[0] if head is None else head)

    return await db.scan(read)


async def listed(db: Database, agent_id: str, after: int, most: int) -> list[EntryInfo]:
    rows = await db.rows(
        "SELECT id, nullif(parent_id, 0), turn_id, kind, substr(text, 1, 500) FROM entries"
        " WHERE agent_id = ? AND id > ? ORDER BY id LIMIT ?",
        *(agent_id, after, most),
    )
    names = ("entry_id", "parent_id", "turn_id", "kind", "text")
    return [EntryInfo(**dict(zip(names, row, strict=True))) for row in rows]


async def prompt_of_turn(db: Database, agent_id: str, turn_id: str) -> Prompt:
    def read(connection: sqlite3.Connection) -> Prompt:
        row = connection.execute(
            "SELECT text, data FROM entries WHERE agent_id = ? AND turn_id = ? AND kind = 'prompt'",
            (agent_id, turn_id),
        ).fetchone()
        if not row:
            message = f"No prompt of {agent_id} began a turn {turn_id[:200]!r}."
            raise AgentlsError("not_found", message)
        return to_prompt(connection, *row)

    return await db.scan(read)


def left_by_move(
    connection: sqlite3.Connection, agent_id: str, head: int, entry_id: int
) -> tuple[set[str], float]:
    """The turns with entries that a move to `entry_id` leaves, and when the two branches parted."""
    select = f"{ANCESTRY} SELECT id, turn_id, seq FROM branch"
    old, new = (
        set(connection.execute(select, {"agent": agent_id, "head": end, "stop": ""}))
        for end in (head, entry_id)
    )
    turns = {turn_id for _, turn_id, _ in old - new if turn_id}
    if not (parted := max((seq for _, _, seq in old & new), default=0)):
        return turns, 0
    times = (e["time"] for row, _ in stored_events(connection, agent_id, parted - 1) for e in row)
    return turns, next(times, 0) + _ROUNDING_SECONDS


def _insert(connection: sqlite3.Connection, agent_id: str, entry: Entry, seq: int) -> None:
    message = message_data(connection, entry.message, agent_id)
    data = encode(message | ({"extra": entry.extra} if entry.extra else {}))
    text = entry.message.text.encode(errors="replace").decode()
    connection.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (agent_id, entry.id, entry.parent_id, entry.turn_id, entry.kind, seq, text, data),
    )


def _branch(
    connection: sqlite3.Connection, agent_id: str, head: int, stop: str = ""
) -> list[Entry]:
    rows = connection.execute(
        f"{ANCESTRY} SELECT {COLUMNS} FROM entries"
        " WHERE agent_id = :agent AND id IN (SELECT id FROM branch) ORDER BY id",
        {"agent": agent_id, "head": head, "stop": stop},
    )
    return [_to_entry(connection, row) for row in rows.fetchall()]


def _context(connection: sqlite3.Connection, agent_id: str, head: int) -> list[Entry]:
    entries = _branch(connection, agent_id, head, stop="summary")
    if entries and entries[0].kind == "summary":
        select = f"SELECT {COLUMNS} FROM entries WHERE agent_id = ? AND id = ?"
        entries[1:1] = [
            _to_entry(connection, connection.execute(select, (agent_id, kept)).fetchone())
            for kept in entries[0].extra.get("kept", ())
        ]
    return entries


def _to_entry(connection: sqlite3.Connection, row: Any) -> Entry:
    data = decode(row[5])
    message = to_message(connection, row[4], data)
    return Entry(row[0], row[1], row[2], row[3], message, data.get("extra", {}))
