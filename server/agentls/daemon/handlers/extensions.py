"""Tools and hooks that clients run, and what editors know."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentls.agents.creation import check_client_tools
from agentls.daemon.handlers.approvals import answer, pending_for
from agentls.daemon.handlers.table import handles
from agentls_protocol import extensions, methods
from agentls_protocol.approvals import Answer, ApprovalQuery, Approvals
from agentls_protocol.editor import DiagnosticsParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty

if TYPE_CHECKING:
    from agentls.daemon.session import Session


@handles(methods.TOOL_OFFER)
async def offer(session: Session, params: extensions.OfferParams) -> Empty:
    agent = await session.agent(params.agent_id)
    await check_client_tools(session.runtime, params.tools or ())
    async with agent.claimed():
        given = {"tools": params.tools, "hooks": params.hooks}
        agent.amend(**{name: value for name, value in given.items() if value is not None})
        session.daemon.clients.providers[agent.id] = session
        await agent.commit()
    return Empty()


@handles(methods.TOOL_PROGRESS)
async def progress(session: Session, params: extensions.ToolProgressParams) -> None:
    turn = (await session.agent(params.agent_id)).turn
    if turn and (gate := turn.gates.get(params.call_id)):
        gate.stream(params.text)


@handles(methods.TOOL_LIST_DEFERRED)
async def list_deferred(session: Session, params: ApprovalQuery) -> Approvals:
    return await pending_for(session, params, deferred=True)


@handles(methods.TOOL_RESPOND)
async def respond(session: Session, params: extensions.ToolRespondParams) -> Empty:
    agent = await session.current_agent(params.agent_id)
    for approval_id, pending in agent.pending.items():
        if (pending.approval.kind, pending.approval.call_id) == ("deferred", params.call_id):
            result = params.model_dump_json(exclude={"agent_id", "call_id"})
            await answer(session, agent, approval_id, Answer(decision="allow", answer=result))
            return Empty()
    message = f"No call {params.call_id[:200]!r} of {agent.id} waits for a result."
    raise AgentlsError("not_found", message)


@handles(methods.EDITOR_DIAGNOSTICS)
async def diagnostics(session: Session, params: DiagnosticsParams) -> None:
    session.daemon.knowledge.take(session, params)
