"""Describes, lists and searches agents without loading them."""

import sqlite3
from collections.abc import Collection
from typing import TYPE_CHECKING, Any

from agentls.agents.records import Progress, Spec
from agentls.store.database import decode, encode
from agentls_protocol.agents import AgentInfo, Agents, AgentStatus, ListParams
from agentls_protocol.errors import AgentlsError

if TYPE_CHECKING:
    from agentls.agents.runtime import Runtime

LAST_SEQ = "(SELECT coalesce(max(seq), 0) FROM events WHERE agent_id = agents.id)"
FAMILY = """
    WITH RECURSIVE family (id) AS (
        SELECT :agent UNION SELECT agents.id FROM family, agents WHERE parent_id = family.id
    )
"""
"""`:agent` and its descendants."""
_MATCHES = """(holds(agents.id) OR holds(json_extract(spec, '$.name')) OR EXISTS (
    SELECT 1 FROM entries WHERE agent_id = agents.id AND kind != 'result' AND holds(text)
))"""


def unknown_agent(agent_id: str) -> AgentlsError:
    return AgentlsError("unknown_agent", f"This workspace has no agent {agent_id[:200]!r}.")


def describe(spec: Spec, progress: Progress, **rest: Any) -> AgentInfo:
    return AgentInfo(
        name=spec.name,
        profile=spec.profile_name,
        policy=spec.preset,
        model=spec.options.model or spec.model,
        trigger=spec.trigger,
        draft=spec.draft is not None,
        created_at=spec.created_at,
        usage=progress.usage,
        **rest,
    )


async def family_ids(runtime: "Runtime", agent_id: str) -> list[str]:
    """The agent, then its descendants."""
    select = f"{FAMILY} SELECT id FROM family"
    rows = await runtime.db.read(lambda db: db.execute(select, {"agent": agent_id}).fetchall())
    return [row[0] for row in rows]


async def list_agents(runtime: "Runtime", workspaces: Collection[str], wish: ListParams) -> Agents:
    wanted = (wish.query or "").strip().casefold()
    conditions = [f"workspace IN ({', '.join('?' * len(workspaces))})", "archived = ?"]
    values: list[object] = [*workspaces, wish.archived]
    if wish.parent_id is not None:
        conditions.append("parent_id = ?")
        values.append(wish.parent_id)
    if wanted:
        conditions.append(_MATCHES)

    def select(connection: sqlite3.Connection) -> str:
        if wanted:
            connection.create_function("holds", 1, lambda text: wanted in text.casefold())
        # One row: the thread would wait for the interpreter again at each.
        found: str = connection.execute(
            f"""SELECT json_group_array(json_array(
                id, workspace, parent_id, archived, updated_at, progress, spec, {LAST_SEQ},
                EXISTS (SELECT 1 FROM approvals WHERE agent_id = agents.id AND answer IS NULL)
            )) FROM (
                SELECT * FROM agents WHERE {" AND ".join(conditions)}
                ORDER BY updated_at DESC LIMIT ? OFFSET ?
            ) AS agents""",
            (*values, wish.limit + 1, wish.offset),
        ).fetchone()[0]
        return found

    rows = decode(await (runtime.db.scan if wanted else runtime.db.read)(select))
    agents = [_from_row(runtime, *row) for row in rows[: wish.limit]]
    return Agents(agents=agents, more=len(rows) > wish.limit)


def _from_row(
    runtime: "Runtime",
    agent_id: str,
    workspace: str,
    parent_id: str | None,
    archived: int,
    updated_at: float,
    progress_json: str,
    spec_json: str,
    seq: int,
    waiting: int,
) -> AgentInfo:
    if turn := runtime.running.get(agent_id):
        return turn.agent.info()
    progress = Progress.model_validate_json(progress_json)
    status: AgentStatus = "waiting" if waiting else "idle"
    if progress.open_turn and not waiting:
        status = "running" if runtime.leases.held_elsewhere(agent_id) else "interrupted"
    return describe(
        Spec.model_validate_json(spec_json),
        progress,
        agent_id=agent_id,
        workspace=workspace,
        parent_id=parent_id,
        archived=bool(archived),
        updated_at=updated_at,
        seq=seq,
        status=status,
    )


def id_list(ids: Collection[str]) -> str:
    """For `IN (SELECT value FROM json_each(?))`, which takes any number of values."""
    return encode(list(ids))
