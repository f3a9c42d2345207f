"""Reviewing, merging and discarding drafts."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from agentls.agents import drafts
from agentls.agents.agent import Agent
from agentls.agents.creation import require_idle
from agentls.daemon.handlers.table import handles
from agentls_protocol import changes, methods
from agentls_protocol.wire import AgentRef, Empty

if TYPE_CHECKING:
    from agentls.daemon.session import Session


@asynccontextmanager
async def _at_rest(session: Session, params: AgentRef) -> AsyncIterator[Agent]:
    """The agent, while nobody works in its draft."""
    agent = await session.agent(params.agent_id)
    async with agent.controlled():
        draft = drafts.draft_of(agent)
        for turn in agent.runtime.running.values():
            if turn.agent.spec.draft == draft:
                require_idle(turn.agent, "Wait until the draft is finished.")
        yield agent


@handles(methods.DRAFT_DIFF)
async def draft_diff(session: Session, params: changes.DraftDiffParams) -> changes.DraftDiff:
    return await drafts.diff(await session.agent(params.agent_id), peek=params.peek)


@handles(methods.DRAFT_MERGE)
async def draft_merge(
    session: Session, params: changes.MergeDraftParams
) -> changes.MergeDraftResult:
    async with _at_rest(session, params) as agent:
        return await drafts.merge(agent, params, params.reason, resolving=False)


@handles(methods.DRAFT_CONFLICTS)
async def draft_conflicts(session: Session, params: AgentRef) -> changes.DraftDiff:
    return await drafts.conflicts(await session.agent(params.agent_id))


@handles(methods.DRAFT_RESOLVE)
async def draft_resolve(
    session: Session, params: changes.MergeDraftParams
) -> changes.MergeDraftResult:
    async with _at_rest(session, params) as agent:
        return await drafts.merge(agent, params, params.reason, resolving=True)


@handles(methods.DRAFT_MARK_CONFLICTS)
async def draft_mark_conflicts(session: Session, params: AgentRef) -> changes.MarkedConflicts:
    async with _at_rest(session, params) as agent:
        return await drafts.mark_conflicts(agent)


@handles(methods.DRAFT_DISCARD)
async def draft_discard(session: Session, params: AgentRef) -> Empty:
    async with _at_rest(session, params) as agent:
        await drafts.discard(agent)
    return Empty()
