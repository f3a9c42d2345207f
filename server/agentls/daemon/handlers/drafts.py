"""Reviewing, merging and discarding drafts."""

from dataclasses import dataclass

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.drafts import DraftActions, at_rest
from agentls_protocol import changes, methods
from agentls_protocol.wire import AgentRef, Empty


@dataclass
class DraftHandlers:
    _drafts: DraftActions

    @handles(methods.DRAFT_DIFF)
    async def draft_diff(
        self, session: Session, params: changes.DraftDiffParams
    ) -> changes.DraftDiff:
        return await self._drafts.diff(await session.agent(params.agent_id), peek=params.peek)

    @handles(methods.DRAFT_MERGE)
    async def draft_merge(
        self, session: Session, params: changes.MergeDraftParams
    ) -> changes.MergeDraftResult:
        async with at_rest(await session.agent(params.agent_id)) as agent:
            return await self._drafts.merge(agent, params, params.reason, resolving=False)

    @handles(methods.DRAFT_CONFLICTS)
    async def draft_conflicts(self, session: Session, params: AgentRef) -> changes.DraftDiff:
        return await self._drafts.conflicts(await session.agent(params.agent_id))

    @handles(methods.DRAFT_RESOLVE)
    async def draft_resolve(
        self, session: Session, params: changes.MergeDraftParams
    ) -> changes.MergeDraftResult:
        async with at_rest(await session.agent(params.agent_id)) as agent:
            return await self._drafts.merge(agent, params, params.reason, resolving=True)

    @handles(methods.DRAFT_MARK_CONFLICTS)
    async def draft_mark_conflicts(
        self, session: Session, params: AgentRef
    ) -> changes.MarkedConflicts:
        async with at_rest(await session.agent(params.agent_id)) as agent:
            return await self._drafts.mark_conflicts(agent)

    @handles(methods.DRAFT_DISCARD)
    async def draft_discard(self, session: Session, params: AgentRef) -> Empty:
        async with at_rest(await session.agent(params.agent_id)) as agent:
            await self._drafts.discard(agent)
        return Empty()
