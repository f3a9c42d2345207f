"""One node of a history tree, and how it is stored."""

import sqlite3
from dataclasses import dataclass, field
from typing import Any

from agentls.models.parts import arranged, layout
from agentls.models.types import Attachment, Call, Message
from agentls.store.database import decode, encode
from agentls.store.media import keep_media, load_media
from agentls_protocol.control import EntryKind
from agentls_protocol.wire import Json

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


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    parent_id: int
    turn_id: str | None
    kind: EntryKind
    message: Message
    extra: Json = field(default_factory=dict)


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


def insert_entry(connection: sqlite3.Connection, agent_id: str, entry: Entry, seq: int) -> None:
    message = message_data(connection, entry.message, agent_id)
    data = encode(message | ({"extra": entry.extra} if entry.extra else {}))
    text = entry.message.text.encode(errors="replace").decode()
    connection.execute(
        "INSERT INTO entries VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
        (agent_id, entry.id, entry.parent_id, entry.turn_id, entry.kind, seq, text, data),
    )


def read_branch(
    connection: sqlite3.Connection, agent_id: str, head: int, stop: str = ""
) -> list[Entry]:
    rows = connection.execute(
        f"{ANCESTRY} SELECT {COLUMNS} FROM entries"
        " WHERE agent_id = :agent AND id IN (SELECT id FROM branch) ORDER BY id",
        {"agent": agent_id, "head": head, "stop": stop},
    )
    return [_to_entry(connection, row) for row in rows.fetchall()]


def read_context(connection: sqlite3.Connection, agent_id: str, head: int) -> list[Entry]:
    """What the model is sent: the latest summary, what that kept, and all that came since."""
    entries = read_branch(connection, agent_id, head, stop="summary")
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
