"""Remembered answers, for one agent or for a workspace."""

import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import asdict

from agentls.conversation.records import Identity, new_id
from agentls.policy.access import Remembered
from agentls.store.database import Database, Write, decode, encode, id_list
from agentls_protocol.approvals import Grant, Scope
from agentls_protocol.errors import AgentlsError

MAX_LISTED = 10_000
_IN_WORKSPACES = "workspace IN (SELECT value FROM json_each(?))"


def remember(agent: Identity, scope: Scope, grants: Sequence[Remembered]) -> Write:
    owner = (agent.workspace_uri, agent.id if scope == "agent" else None)
    rows = [(new_id("grant"), *owner, encode(asdict(grant))) for grant in grants]

    def write(connection: sqlite3.Connection) -> None:
        connection.executemany(
            "INSERT INTO grants SELECT ?1, ?2, ?3, ?4 WHERE NOT EXISTS"
            " (SELECT 1 FROM grants WHERE workspace = ?2 AND agent_id IS ?3 AND data = ?4)",
            rows,
        )

    return write


async def of_agent(db: Database, agent: Identity) -> list[Remembered]:
    select = "SELECT data FROM grants WHERE agent_id = ? OR (agent_id IS NULL AND workspace = ?)"
    rows = await db.rows(select, agent.id, agent.workspace_uri)
    return [Remembered(**decode(data)) for (data,) in rows]


async def list_grants(db: Database, workspaces: Collection[str]) -> list[Grant]:
    select = f"SELECT id, agent_id, data FROM grants WHERE {_IN_WORKSPACES} ORDER BY rowid LIMIT ?"
    return [
        Grant(
            grant_id=grant_id,
            scope="agent" if agent_id else "workspace",
            agent_id=agent_id,
            **decode(data),
        )
        for grant_id, agent_id, data in await db.rows(select, id_list(workspaces), MAX_LISTED)
    ]


async def revoke(db: Database, workspaces: Collection[str], grant_id: str) -> None:
    delete = f"DELETE FROM grants WHERE id = ? AND {_IN_WORKSPACES}"
    if not await db.write(lambda c: c.execute(delete, (grant_id, id_list(workspaces))).rowcount):
        raise AgentlsError("not_found", f"This workspace has no grant {grant_id[:200]!r}.")
