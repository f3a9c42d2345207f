"""The row of each agent."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from agentls.conversation.records import Progress, Spec
from agentls.conversation.store import approvals, queue
from agentls.conversation.store.folders import note_folder
from agentls.conversation.store.queries import FAMILY, LAST_SEQ, unknown_agent
from agentls.store.database import Database, Write, encode, statement
from agentls_protocol.errors import AgentlsError


class Stored(NamedTuple):
    id: str
    workspace: str
    parent_id: str | None
    archived: bool
    version: int
    updated_at: float
    progress: Progress
    spec: Spec
    seq: int
    queue: list[queue.Row]
    pending: list[approvals.Row]


class Update(NamedTuple):
    version: int
    """The one that it builds on, so that nothing is stored on top of a write that was lost."""
    updated_at: float
    archived: bool
    progress: Progress
    spec: Spec | None


async def read(db: Database, agent_id: str) -> Stored:
    def select(connection: sqlite3.Connection) -> Stored:
        row = connection.execute(
            "SELECT workspace, parent_id, archived, version, updated_at, progress, spec,"
            f" {LAST_SEQ} FROM agents WHERE id = ?",
            (agent_id,),
        ).fetchone()
        if row is None:
            raise unknown_agent(agent_id)
        workspace, parent_id, archived, version, updated_at, progress, spec, seq = row
        return Stored(
            agent_id,
            workspace,
            parent_id,
            bool(archived),
            version,
            updated_at,
            Progress.model_validate_json(progress),
            Spec.model_validate_json(spec),
            seq,
            queue.read(connection, agent_id),
            approvals.read_pending(connection, agent_id),
        )

    return await db.read(select)


async def version(db: Database, agent_id: str) -> int | None:
    rows = await db.rows("SELECT version FROM agents WHERE id = ?", agent_id)
    return rows[0][0] if rows else None


async def family_ids(db: Database, agent_id: str) -> list[str]:
    """The agent, then its descendants."""
    select = f"{FAMILY} SELECT id FROM family"
    rows = await db.read(lambda c: c.execute(select, {"agent": agent_id}).fetchall())
    return [row[0] for row in rows]


def insert(
    agent_id: str, workspace: Path, parent_id: str | None, spec: Spec, writes: Sequence[Write] = ()
) -> Write:
    records = encode(Progress().to_json()), encode(spec.to_json())
    row = (agent_id, workspace.as_uri(), parent_id, spec.created_at, *records)

    def write(connection: sqlite3.Connection) -> None:
        if connection.execute("SELECT 1 FROM agents WHERE id = ?", (agent_id,)).fetchone():
            raise AgentlsError("agent_exists", f"An agent with the id {agent_id} exists.")
        connection.execute("INSERT INTO agents VALUES (?, ?, ?, 0, 0, ?, ?, ?)", row)
        # What a deleted agent of this id spent stays in the ledger, under another name.
        connection.execute(
            "UPDATE usage SET agent_id = agent_id || ' (deleted)' WHERE agent_id = ?", (agent_id,)
        )
        note_folder(connection, workspace)
        for further in writes:
            further(connection)

    return write


def update(agent_id: str, row: Update) -> Write:
    spec = row.spec and encode(row.spec.to_json())
    values = (row.updated_at, row.archived, encode(row.progress.to_json()), spec)

    def write(connection: sqlite3.Connection) -> None:
        updated = connection.execute(
            "UPDATE agents SET version = version + 1, updated_at = ?, archived = ?,"
            " progress = ?, spec = coalesce(?, spec) WHERE id = ? AND version = ?",
            (*values, agent_id, row.version),
        )
        if not updated.rowcount:
            raise AgentlsError("storage", f"An earlier change to {agent_id} was not stored.")

    return write


def set_progress(agent_id: str, progress: Progress) -> Write:
    values = encode(progress.to_json()), agent_id
    return statement("UPDATE agents SET progress = ? WHERE id = ?", *values)


def delete(agent_id: str) -> Write:
    """With its descendants, and all that belongs to them."""
    return statement("DELETE FROM agents WHERE id = ?", agent_id)
