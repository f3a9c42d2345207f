"""Approvals, questions and grants."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentls.agents import grants
from agentls.agents.agent import Agent
from agentls.agents.approvals import list_pending, respond
from agentls.agents.turns import resume_turn
from agentls.daemon.handlers.table import handles
from agentls_protocol import approvals, methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty, WorkspaceRef

if TYPE_CHECKING:
    from agentls.daemon.session import Session


async def pending_for(
    session: Session, params: approvals.ApprovalQuery, *, deferred: bool
) -> approvals.Approvals:
    if params.agent_id is not None:
        await session.agent(params.agent_id)
    found = await list_pending(session.runtime.db, session.workspace_uris(), params.agent_id)
    return approvals.Approvals(approvals=[a for a in found if (a.kind == "deferred") == deferred])


async def answer(session: Session, agent: Agent, approval_id: str, given: approvals.Answer) -> None:
    """After a restart, an answer also sets the turn going again, and those that wait for it."""
    async with agent.claimed():
        await respond(agent, approval_id, given)
    for member in agent.lineage:
        if not member.turn and member.progress.open_turn:
            try:
                await resume_turn(member, session)
            except AgentlsError as error:
                stored = "Your answer is stored, but the turn cannot go on yet."
                session.link.show_message("warning", f"{stored} {error.message}")


@handles(methods.APPROVAL_LIST)
async def list_approvals(session: Session, params: approvals.ApprovalQuery) -> approvals.Approvals:
    return await pending_for(session, params, deferred=False)


@handles(methods.APPROVAL_RESPOND)
async def respond_to(session: Session, params: approvals.RespondParams) -> Empty:
    select = "SELECT agent_id, workspace, json_extract(data, '$.kind') FROM approvals WHERE id = ?"
    rows = await session.runtime.db.rows(select, params.approval_id)
    if not rows or rows[0][1] not in session.workspace_uris():
        message = f"This workspace has no approval {params.approval_id[:200]!r}."
        raise AgentlsError("unknown_approval", message)
    if rows[0][2] == "deferred" and params.decision == "allow":
        raise AgentlsError("invalid_params", "This call waits for a result from tool/respond.")
    given = approvals.Answer(**{name: value for name, value in params if name != "approval_id"})
    await answer(session, await session.agent(rows[0][0]), params.approval_id, given)
    return Empty()


@handles(methods.GRANT_LIST)
async def list_grants(session: Session, params: WorkspaceRef) -> approvals.Grants:
    workspaces = session.workspace_uris(params.workspace)
    return approvals.Grants(grants=await grants.list_grants(session.runtime.db, workspaces))


@handles(methods.GRANT_REVOKE)
async def revoke_grant(session: Session, params: approvals.GrantRef) -> Empty:
    await grants.revoke(session.runtime.db, session.workspace_uris(), params.grant_id)
    return Empty()
