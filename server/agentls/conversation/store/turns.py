"""Turns, each with the turns that it caused. They are undone and reviewed as one."""

import sqlite3
from collections.abc import Collection
from typing import NamedTuple

from agentls.conversation.store.queries import FAMILY
from agentls.store.database import Write, id_list, statement

MAX_TURNS_SEARCHED = 5000
_FAMILIES = """
    WITH RECURSIVE family (place, agent_id, head, id, undone_at) AS (
        SELECT * FROM (
            SELECT rowid, agent_id, id AS head, id, undone_at FROM turns WHERE {}
            ORDER BY rowid DESC LIMIT ?
        ) UNION SELECT place, family.agent_id, head, turns.id, turns.undone_at
        FROM family, turns WHERE parent_id = family.id
    ) SELECT agent_id, head, id, undone_at FROM family ORDER BY place DESC
"""


class Family(NamedTuple):
    agent_id: str
    turn_id: str
    members: list[str]
    undone_at: dict[str, float]
    """Of members that were undone under schema 1."""


def add(turn_id: str, agent_id: str, cause: str | None, first_seq: int) -> Write:
    insert = "INSERT OR IGNORE INTO turns VALUES (?, ?, ?, ?, NULL)"
    return statement(insert, turn_id, agent_id, cause, first_seq)


def exists(db: sqlite3.Connection, turn_id: str) -> bool:
    return db.execute("SELECT 1 FROM turns WHERE id = ?", (turn_id,)).fetchone() is not None


def of_agent(db: sqlite3.Connection, agent_id: str, turn_id: str | None = None) -> list[Family]:
    """The latest first, as below."""
    return _select(db, "agent_id = ? AND id = coalesce(?, id)", agent_id, turn_id)


def of_workspaces(
    db: sqlite3.Connection, workspaces: Collection[str], turn_id: str | None
) -> list[Family]:
    """The named turn, or those that no other turn caused."""
    there = "SELECT id FROM agents WHERE workspace IN (SELECT value FROM json_each(?))"
    condition = f"agent_id IN ({there}) AND coalesce(id = ?, parent_id IS NULL)"
    return _select(db, condition, id_list(workspaces), turn_id)


def with_descendants(db: sqlite3.Connection, agent_id: str) -> list[Family]:
    agents = [row[0] for row in db.execute(f"{FAMILY} SELECT id FROM family", {"agent": agent_id})]
    return _select(db, "agent_id IN (SELECT value FROM json_each(?))", id_list(agents))


def _select(db: sqlite3.Connection, condition: str, *values: str | None) -> list[Family]:
    families: dict[str, Family] = {}
    rows = db.execute(_FAMILIES.format(condition), (*values, MAX_TURNS_SEARCHED)).fetchall()
    for agent_id, head, member, undone_at in rows:
        family = families.setdefault(head, Family(agent_id, head, [], {}))
        family.members.append(member)
        if undone_at is not None:
            family.undone_at[member] = undone_at
    return list(families.values())
