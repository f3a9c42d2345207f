"""Approvals, questions and deferred calls, each with its answer once it has one."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import asdict
from typing import NamedTuple

from agentls.conversation.records import Identity
from agentls.conversation.store.queries import FAMILY
from agentls.policy.access import Remembered
from agentls.store.database import Database, Write, decode, encode, id_list, statement
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.errors import AgentlsError

MAX_LISTED = 1000
_WITHDRAWN = "null"
"""Stored in place of an answer."""


class Row(NamedTuple):
    approval: Approval
    call_key: str
    remember: Sequence[Remembered]


def read_pending(connection: sqlite3.Connection, agent_id: str) -> list[Row]:
    select = "SELECT data, call_key, remember FROM approvals WHERE agent_id = ? AND answer IS NULL"
    return [_row(*row) for row in connection.execute(select, (agent_id,)).fetchall()]


async def list_pending(
    db: Database, workspaces: Collection[str], agent_id: str | None
) -> list[Approval]:
    select = (
        f"{FAMILY} SELECT data FROM approvals INDEXED BY approvals_pending WHERE answer IS NULL"
        " AND workspace IN (SELECT value FROM json_each(:workspaces))"
        f" AND (:agent IS NULL OR agent_id IN family) ORDER BY rowid LIMIT {MAX_LISTED}"
    )
    names = {"workspaces": id_list(workspaces), "agent": agent_id}
    rows = await db.read(lambda connection: connection.execute(select, names).fetchall())
    return [Approval.model_validate_json(data) for (data,) in rows]


async def find(db: Database, workspaces: Collection[str], approval_id: str) -> tuple[str, str]:
    """Its agent's id, and its kind."""
    select = "SELECT agent_id, workspace, json_extract(data, '$.kind') FROM approvals WHERE id = ?"
    for agent_id, workspace, kind in await db.rows(select, approval_id):
        if workspace in workspaces:
            return agent_id, kind
    message = f"This workspace has no approval {approval_id[:200]!r}."
    raise AgentlsError("unknown_approval", message)


async def latest(db: Database, agent_id: str, call_key: str) -> tuple[Row, Answer | None] | None:
    """The last one of a call, unless that was withdrawn."""
    rows = await db.rows(
        "SELECT data, call_key, remember, answer FROM approvals"
        " WHERE agent_id = ? AND call_key = ? ORDER BY rowid DESC LIMIT 1",
        *(agent_id, call_key),
    )
    if not rows or (answer := rows[0][3]) == _WITHDRAWN:
        return None
    return _row(*rows[0][:3]), Answer.model_validate_json(answer) if answer else None


def insert(owner: Identity, row: Row) -> Write:
    return statement(
        "INSERT OR IGNORE INTO approvals VALUES (?, ?, ?, ?, NULL, ?, ?)",
        *(row.approval.approval_id, *owner, row.call_key),
        encode([asdict(grant) for grant in row.remember]),
        encode(row.approval.to_json()),
    )


def resolve(approval_id: str, answer: Answer | None) -> Write:
    """None withdraws it."""
    stored = encode(answer.to_json()) if answer else _WITHDRAWN
    return statement("UPDATE approvals SET answer = ? WHERE id = ?", stored, approval_id)


def _row(data: str, call_key: str, grants: str) -> Row:
    remembered = [Remembered(**grant) for grant in decode(grants)]
    return Row(Approval.model_validate_json(data), call_key, remembered)
