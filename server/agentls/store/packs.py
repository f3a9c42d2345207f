"""The `events` table. A row holds one event as text, or a pack: a run of events, compressed.

A pack has the `seq` of its last event and unpacks to exactly what went in. The event that opens
a turn is never packed, so a turn can be found and read without touching another.
"""

import lzma
import sqlite3
from collections.abc import Iterator

PACK_BYTES = 4 * 2**20
"""A pack ends with the event that takes it past this."""
_MIN_WINDOW = 4096
_ANY_SEQ = 2**62


def read_events(
    connection: sqlite3.Connection, agent_id: str, after: int, before: int = _ANY_SEQ
) -> Iterator[list[str]]:
    """Row by row, the events as JSON. The first row may begin at or before `after`."""
    select = "SELECT data FROM events WHERE agent_id = ? AND seq > ? AND seq < ? ORDER BY seq"
    cursor = connection.execute(select, (agent_id, after, before))
    try:
        for (data,) in cursor:
            yield [data] if isinstance(data, str) else lzma.decompress(data).decode().split("\n")
    finally:
        cursor.close()


def pack_events(connection: sqlite3.Connection, agent_id: str) -> None:
    """Pack what came since the agent's last pack."""
    (done,) = connection.execute(
        "SELECT coalesce((SELECT seq FROM events WHERE agent_id = ? AND typeof(data) = 'blob'"
        " ORDER BY seq DESC LIMIT 1), 0)",
        (agent_id,),
    ).fetchone()
    select = "SELECT first_seq FROM turns WHERE agent_id = ? AND first_seq > ? ORDER BY first_seq"
    openings = [seq for (seq,) in connection.execute(select, (agent_id, done))]
    for after, before in zip([done, *openings], [*openings, _ANY_SEQ], strict=True):
        while last := _pack_next(connection, agent_id, after, before):
            after = last


def _pack_next(connection: sqlite3.Connection, agent_id: str, after: int, before: int) -> int:
    """Returns the pack's `seq`, or 0 if nothing is left between the two."""
    select = "SELECT seq, data FROM events WHERE agent_id = ? AND seq > ? AND seq < ? ORDER BY seq"
    cursor = connection.execute(select, (agent_id, after, before))
    lines, size, last = [], 0, 0
    while size < PACK_BYTES and (row := cursor.fetchone()):
        last, size = row[0], size + len(row[1])
        lines.append(row[1])
    cursor.close()
    if lines:
        # A window as wide as the pack finds every repeat; a wider one only takes time to set up.
        window = max(_MIN_WINDOW, min(size, PACK_BYTES))
        filters = [{"id": lzma.FILTER_LZMA2, "preset": 1, "dict_size": window}]
        pack = lzma.compress("\n".join(lines).encode(), filters=filters)
        delete = "DELETE FROM events WHERE agent_id = ? AND seq > ? AND seq <= ?"
        connection.execute(delete, (agent_id, after, last))
        connection.execute("INSERT INTO events VALUES (?, ?, ?)", (agent_id, last, pack))
    return last
