"""Messages that wait for a turn to take them."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from agentls.conversation.prompt import Prompt
from agentls.conversation.store.entries import message_data, to_prompt
from agentls.store.database import Write, encode, id_list, statement
from agentls_protocol.control import QueueKind


class Row(NamedTuple):
    id: str
    kind: QueueKind
    prompt: Prompt


def read(connection: sqlite3.Connection, agent_id: str) -> list[Row]:
    select = "SELECT id, kind, text, data FROM queue WHERE agent_id = ? ORDER BY rowid"
    return [
        Row(item_id, kind, to_prompt(connection, text, data))
        for item_id, kind, text, data in connection.execute(select, (agent_id,)).fetchall()
    ]


def put(agent_id: str, row: Row) -> Write:
    message, extra = row.prompt

    def write(connection: sqlite3.Connection) -> None:
        data = encode(message_data(connection, message, agent_id, row.id) | {"extra": extra})
        connection.execute(
            "INSERT INTO queue VALUES (?, ?, ?, ?, ?) ON CONFLICT (id)"
            " DO UPDATE SET text = excluded.text, data = excluded.data",
            (row.id, agent_id, row.kind, message.text, data),
        )

    return write


def delete(ids: Collection[str]) -> Write:
    return statement("DELETE FROM queue WHERE id IN (SELECT value FROM json_each(?))", id_list(ids))
