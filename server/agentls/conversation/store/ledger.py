"""What was spent: one row for each model request, tool call and entry from outside."""

import sqlite3
import time
from collections.abc import Collection, Sequence
from typing import Any

from agentls.conversation.records import Identity, TurnRecord
from agentls.conversation.store.queries import FAMILY
from agentls.store.database import Database, Write, id_list, statement
from agentls_protocol.usage import Usage, UsageQuery, UsageReport, UsageRow

MAX_REPORT_ROWS = 10_000
TURN_FAMILY = """
    WITH RECURSIVE family (agent_id, id) AS (
        SELECT :agent, :turn
        UNION SELECT turns.agent_id, turns.id FROM family, turns WHERE parent_id = family.id
    )
"""
"""`:turn` of `:agent`, and the turns that it caused."""
_COUNTS = (
    *("requests", "input_tokens", "output_tokens"),
    *("cache_read_tokens", "cache_write_tokens", "tool_calls"),
)
_UNPRICED = "iif(count(cost), nullif(sum(requests) FILTER (WHERE cost IS NULL), 0), NULL)"
_SUMS = ", ".join([*(f"CAST(total({n}) AS INTEGER)" for n in _COUNTS), "sum(cost)", _UNPRICED])
_KEYS = {
    "turn": "coalesce(turn_id, '')",
    "agent": "agent_id",
    "trigger": "coalesce(trigger_id, '')",
    "model": "model",
    "day": "date(time, 'unixepoch', 'localtime')",
}


def add(owner: Identity, turn: TurnRecord | None, model: str, usage: Usage) -> Write:
    row = (
        *(owner.workspace_uri, owner.id, turn and turn.turn_id, turn and turn.trigger),
        *(model, time.time(), *(getattr(usage, name) for name in _COUNTS), usage.cost),
    )
    return statement(f"INSERT INTO usage VALUES ({', '.join('?' * len(row))})", *row)


async def spent_by_family(db: Database, agent_id: str, turn_id: str | None = None) -> Usage:
    """By an agent and its descendants, or by one turn and the turns that it caused."""
    if turn_id:
        rows = "family, usage WHERE usage.agent_id = family.agent_id AND turn_id = family.id"
        select = f"{TURN_FAMILY} SELECT {_SUMS} FROM {rows}"
    else:
        select = f"{FAMILY} SELECT {_SUMS} FROM usage WHERE agent_id IN family"
    names = {"agent": agent_id, "turn": turn_id}
    return _usage(await db.read(lambda connection: connection.execute(select, names).fetchone()))


async def spent_by_trigger(db: Database, workspace: str, trigger: str, since: float) -> Usage:
    select = f"SELECT {_SUMS} FROM usage WHERE workspace = ? AND time >= ? AND trigger_id = ?"
    return _usage((await db.rows(select, workspace, since, trigger))[0])


async def report(db: Database, workspaces: Collection[str], query: UsageQuery) -> UsageReport:
    """With `agent_id`, of that agent and its descendants."""
    rows = "usage WHERE workspace IN (SELECT value FROM json_each(:workspaces)) AND time >= :since"
    if query.agent_id is not None:
        rows += " AND agent_id IN family"
    names = {"workspaces": id_list(workspaces), "since": query.since or 0, "agent": query.agent_id}

    def select(connection: sqlite3.Connection) -> UsageReport:
        latest = connection.execute(
            f"{FAMILY} SELECT {_KEYS[query.by]}, {_SUMS} FROM {rows}"
            f" GROUP BY 1 ORDER BY min(time) DESC LIMIT {MAX_REPORT_ROWS}",
            names,
        ).fetchall()
        total = connection.execute(f"{FAMILY} SELECT {_SUMS} FROM {rows}", names).fetchone()
        groups = [UsageRow(key=row[0], usage=_usage(row[1:])) for row in reversed(latest)]
        return UsageReport(rows=groups, total=_usage(total))

    return await db.scan(select)


def _usage(row: Sequence[Any]) -> Usage:
    return Usage(**dict(zip((*_COUNTS, "cost", "unpriced_requests"), row, strict=True)))
