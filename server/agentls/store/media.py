"""Images and documents, stored once by hash. One goes with the last message that carries it."""

import base64
import hashlib
import sqlite3

_REFERENCE = "sha256:"
"""Base64 has no colon, so a reference cannot be taken for data."""


def keep_media(
    connection: sqlite3.Connection, data: str, agent_id: str, item_id: str | None = None
) -> str:
    """What to store in place of Base64 `data`, in an agent's history or in its queued item."""
    try:
        content = base64.b64decode(data, validate=True)
    except ValueError:  # A tool's server may send anything.
        return "" if data.startswith(_REFERENCE) else data
    digest = hashlib.sha256(content).hexdigest()
    connection.execute("INSERT OR IGNORE INTO media VALUES (?, ?)", (digest, content))
    connection.execute(
        "INSERT INTO media_uses SELECT ?1, ?2, ?3 WHERE NOT EXISTS"
        " (SELECT 1 FROM media_uses WHERE hash = ?1 AND agent_id = ?2 AND item_id IS ?3)",
        (digest, agent_id, item_id),
    )
    return _REFERENCE + digest


def load_media(connection: sqlite3.Connection, stored: str) -> str:
    """The Base64 for what `keep_media` returned."""
    select = "SELECT data FROM media WHERE hash = ?"
    if not stored.startswith(_REFERENCE):
        return stored
    (content,) = connection.execute(select, (stored.removeprefix(_REFERENCE),)).fetchone()
    return base64.b64encode(content).decode()
