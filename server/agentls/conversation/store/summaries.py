"""Describes, lists and searches agents without loading them."""

import sqlite3
from collections.abc import Collection
from typing import Any

from agentls.conversation.records import Progress, Spec, chosen_mode
from agentls.conversation.store.queries import LAST_SEQ
from agentls.store.database import Database, decode
from agentls_protocol.agents import AgentInfo, Agents, AgentStatus, ListParams

MAX_WORDS = 20
_MATCHES = """(holds(agents.id, {0}) OR holds(json_extract(spec, '$.name'), {0}) OR EXISTS (
    SELECT 1 FROM entries WHERE agent_id = agents.id AND kind != 'result' AND holds(text, {0})
))"""


def describe(spec: Spec, progress: Progress, **rest: Any) -> AgentInfo:
    return AgentInfo(
        name=spec.name,
        profile=spec.profile_name,
        policy=spec.preset,
        mode=chosen_mode(spec, progress.open_turn) or spec.mode,
        model=spec.options.model or spec.model,
        trigger=spec.trigger,
        draft=spec.draft is not None,
        created_at=spec.created_at,
        usage=progress.usage,
        outcome=progress.turn.result.status if progress.turn and progress.turn.result else None,
        context=progress.context,
        **rest,
    )


async def list_agents(db: Database, workspaces: Collection[str], wish: ListParams) -> Agents:
    """As they are stored, in which a turn that runs looks interrupted."""
    wanted = (wish.query or "").casefold().split()[:MAX_WORDS]
    conditions = [f"workspace IN ({', '.join('?' * len(workspaces))})", "archived = ?"]
    values: list[object] = [*workspaces, wish.archived]
    if wish.parent_id is not None:
        conditions.append("parent_id = ?")
        values.append(wish.parent_id)
    conditions += map(_MATCHES.format, range(len(wanted)))

    def select(connection: sqlite3.Connection) -> str:
        if wanted:
            connection.create_function("holds", 2, lambda text, n: wanted[n] in text.casefold())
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

    rows = decode(await (db.scan if wanted else db.read)(select))
    agents = [_from_row(*row) for row in rows[: wish.limit]]
    return Agents(agents=agents, more=len(rows) > wish.limit)


def _from_row(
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
    progress = Progress.model_validate_json(progress_json)
    status: AgentStatus = "waiting" if waiting else "idle"
    if progress.open_turn and not waiting:
        status = "interrupted"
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
