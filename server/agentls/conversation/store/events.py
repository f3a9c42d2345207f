"""What is kept of events: all that was said, and no large file once nobody must review it."""

import sqlite3
from collections.abc import Iterator, Sequence

from agentls.store.database import Database, Write, decode, encode
from agentls.store.packs import pack_events, read_events
from agentls_protocol.wire import Json

PAGE_EVENTS = 200
PAGE_BYTES = 1024 * 1024
MAX_KEPT_CHARS = 16 * 1024
"""Of an event's diff, and of the whole texts that come with it."""
_TEXTS = ("oldText", "newText")
_CUT = "[The rest of this diff was not kept.]\n"
# All that is left to know of it is that a second answer comes too late.
_CLOSE_APPROVALS = """
    UPDATE approvals SET call_key = '', answer = 'null', remember = '[]',
        data = json_object('kind', json_extract(data, '$.kind'))
    WHERE agent_id = ?1 AND call_key > '' AND answer NOT NULL
    AND (?2 IS NULL OR json_extract(data, '$.callId') = ?2)
"""


def stored_form(event: Json) -> str:
    if "diff" in event or "changes" in event:
        event = _without_files(event)
    return encode(event)


def insert_events(
    connection: sqlite3.Connection, agent_id: str, rows: Sequence[tuple[int, str]], *, pack: bool
) -> None:
    """Each row is a `seq` and a `stored_form`."""
    insert = "INSERT INTO events VALUES (?, ?, ?)"
    connection.executemany(insert, ((agent_id, *row) for row in rows))
    if pack:
        pack_events(connection, agent_id)


def append_events(
    agent_id: str,
    rows: Sequence[tuple[int, str]],
    ended: Sequence[str | None],
    writes: Sequence[Write],
    *,
    pack: bool,
) -> Write:
    """The answered approvals of the `ended` calls drop what they hold. None stands for all."""

    def write(connection: sqlite3.Connection) -> None:
        for earlier in writes:
            earlier(connection)
        insert_events(connection, agent_id, rows, pack=pack)
        for call_id in ended:
            connection.execute(_CLOSE_APPROVALS, (agent_id, call_id))

    return write


async def read_page(db: Database, agent_id: str, after: int) -> list[Json]:
    def page(connection: sqlite3.Connection) -> list[Json]:
        found, total = list[Json](), 0
        for events, size in stored_events(connection, agent_id, after):
            found += events
            total += size
            if len(found) >= PAGE_EVENTS or total >= PAGE_BYTES:
                break
        return found

    return await db.read(page)


def stored_events(
    connection: sqlite3.Connection, agent_id: str, after: int, before: int = 2**62
) -> Iterator[tuple[list[Json], int]]:
    """Row by row: the events between the two numbers, and their size."""
    for lines in read_events(connection, agent_id, after, before):
        events = [event for event in decode(f"[{','.join(lines)}]") if event["seq"] > after]
        for event in events:
            if event["type"] == "approval.requested":
                event.update(_under_review(connection, event["approvalId"]))
        yield events, sum(map(len, lines))


def _without_files(event: Json) -> Json:
    kept = dict(event)
    diff = event.get("diff") or ""
    if long_diff := len(diff) > MAX_KEPT_CHARS:
        kept["diff"] = diff[: diff.rfind("\n", 0, MAX_KEPT_CHARS) + 1] + _CUT
    changes = event.get("changes", ()) if event["type"] == "approval.requested" else ()
    if sum(len(change.get(key, "")) for change in changes for key in _TEXTS) > MAX_KEPT_CHARS:
        kept["changes"] = [
            {key: value for key, value in change.items() if key not in _TEXTS}
            | ({"hunks": []} if long_diff else {})
            for change in changes
        ]
    return kept


def _under_review(connection: sqlite3.Connection, approval_id: str) -> Json:
    """The whole change, which its approval holds until the call has ended."""
    row = connection.execute("SELECT data FROM approvals WHERE id = ?", (approval_id,)).fetchone()
    approval = decode(row[0]) if row else {}
    return {key: approval[key] for key in ("diff", "changes") if key in approval}
