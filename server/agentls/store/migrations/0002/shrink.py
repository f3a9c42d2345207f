"""Stores once what the first schema stored many times over."""

import json
import sqlite3

from agentls.store.media import keep_media
from agentls.store.packs import pack_events

# Its `approval.requested` event holds the same. An open turn may still have to act on the answer.
_ENDED_APPROVALS = """
    UPDATE approvals SET call_key = '', remember = '[]',
        data = json_object('kind', json_extract(data, '$.kind'))
    WHERE answer NOT NULL AND NOT EXISTS (
        SELECT 1 FROM agents WHERE agents.id = agent_id
        AND json_extract(progress, '$.turn.result') IS NULL
        AND json_extract(progress, '$.turn.turnId') = json_extract(data, '$.turnId')
    )
"""


def migrate(connection: sqlite3.Connection) -> None:
    connection.execute(_ENDED_APPROVALS)
    for (agent_id,) in connection.execute("SELECT id FROM agents").fetchall():
        pack_events(connection, agent_id)
    _move_media(connection, "entries", "NULL")
    _move_media(connection, "queue", "id")


def _move_media(connection: sqlite3.Connection, table: str, item: str) -> None:
    find = f"""SELECT rowid FROM {table} WHERE instr(data, '"attachments":')"""
    for (row,) in connection.execute(find).fetchall():
        select = f"SELECT agent_id, {item}, data FROM {table} WHERE rowid = ?"
        agent_id, item_id, text = connection.execute(select, (row,)).fetchone()
        message = json.loads(text)
        for attachment in message.get("attachments", ()):
            attachment[1] = keep_media(connection, attachment[1], agent_id, item_id)
        text = json.dumps(message, separators=(",", ":"))
        connection.execute(f"UPDATE {table} SET data = ? WHERE rowid = ?", (text, row))
