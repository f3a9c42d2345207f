"""Approvals, questions, deferred calls and grants."""

from dataclasses import dataclass

from agentls.conversation.store import approvals, grants
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.store.database import Database
from agentls.supervisor.agent import Agent
from agentls.supervisor.supervisor import Supervisor
from agentls_protocol import methods
from agentls_protocol.approvals import (
    Answer,
    ApprovalQuery,
    Approvals,
    GrantRef,
    Grants,
    RespondParams,
)
from agentls_protocol.errors import AgentlsError
from agentls_protocol.extensions import ToolRespondParams
from agentls_protocol.wire import Empty, WorkspaceRef


@dataclass
class ApprovalHandlers:
    _db: Database
    _supervisor: Supervisor

    @handles(methods.APPROVAL_LIST)
    async def list_approvals(self, session: Session, params: ApprovalQuery) -> Approvals:
        return await self._pending(session, params, deferred=False)

    @handles(methods.APPROVAL_RESPOND)
    async def respond(self, session: Session, params: RespondParams) -> Empty:
        workspaces = session.workspace_uris()
        agent_id, kind = await approvals.find(self._db, workspaces, params.approval_id)
        if kind == "deferred" and params.decision == "allow":
            raise AgentlsError("invalid_params", "This call waits for a result from tool/respond.")
        given = Answer(**{name: value for name, value in params if name != "approval_id"})
        return await self._answer(session, await session.agent(agent_id), params.approval_id, given)

    @handles(methods.TOOL_LIST_DEFERRED)
    async def list_deferred(self, session: Session, params: ApprovalQuery) -> Approvals:
        return await self._pending(session, params, deferred=True)

    @handles(methods.TOOL_RESPOND)
    async def give_result(self, session: Session, params: ToolRespondParams) -> Empty:
        agent = await session.current_agent(params.agent_id)
        for waiting in agent.conversation.approvals.waiting:
            if (waiting.kind, waiting.call_id) == ("deferred", params.call_id):
                result = params.model_dump_json(exclude={"agent_id", "call_id"})
                given = Answer(decision="allow", answer=result)
                return await self._answer(session, agent, waiting.approval_id, given)
        message = f"No call {params.call_id[:200]!r} of {agent.id} waits for a result."
        raise AgentlsError("not_found", message)

    @handles(methods.GRANT_LIST)
    async def list_grants(self, session: Session, params: WorkspaceRef) -> Grants:
        workspaces = session.workspace_uris(params.workspace)
        return Grants(grants=await grants.list_grants(self._db, workspaces))

    @handles(methods.GRANT_REVOKE)
    async def revoke_grant(self, session: Session, params: GrantRef) -> Empty:
        await grants.revoke(self._db, session.workspace_uris(), params.grant_id)
        return Empty()

    async def _pending(
        self, session: Session, query: ApprovalQuery, *, deferred: bool
    ) -> Approvals:
        if query.agent_id is not None:
            await session.agent(query.agent_id)
        found = await approvals.list_pending(self._db, session.workspace_uris(), query.agent_id)
        return Approvals(approvals=[one for one in found if (one.kind == "deferred") == deferred])

    async def _answer(
        self, session: Session, agent: Agent, approval_id: str, given: Answer
    ) -> Empty:
        """After a restart, an answer also sets the turn going again, and those that wait for it."""
        async with agent.claimed() as conversation:
            await conversation.approvals.respond(approval_id, given)
        for member in agent.lineage:
            if not member.turn and member.progress.open_turn:
                try:
                    await self._supervisor.resume(member, session)
                except AgentlsError as error:
                    stored = "Your answer is stored, but the turn cannot go on yet."
                    session.link.show_message("warning", f"{stored} {error.message}")
        return Empty()
