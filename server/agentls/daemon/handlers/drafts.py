"""Reviewing, merging and discarding drafts."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from agentls.agents.agent import Agent
from agentls.agents.creation import require_idle
from agentls.agents.drafts import merge_draft
from agentls.daemon.handlers.table import handles
from agentls_protocol import changes, methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import AgentRef, Empty

if TYPE_CHECKING:
    from agentls.daemon.session import Session


def _draft_of(agent: Agent) -> str:
    if agent.spec.draft is None:
        raise AgentlsError("not_found", f"The agent {agent.id} does not work in a draft.")
    return agent.spec.draft


@asynccontextmanager
async def _settled_draft(agent: Agent) -> AsyncIterator[str]:
    async with agent.controlled():
        draft = _draft_of(agent)
        for turn in agent.runtime.running.values():
            if turn.agent.spec.draft == draft:
                require_idle(turn.agent, "Wait until the draft is finished.")
        yield draft


@handles(methods.DRAFT_DIFF)
async def draft_diff(session: Session, params: AgentRef) -> changes.DraftDiff:
    agent = await session.agent(params.agent_id)
    return await session.runtime.files.draft_diff(_draft_of(agent), agent.roots)


@handles(methods.DRAFT_MERGE)
async def draft_merge(
    session: Session, params: changes.MergeDraftParams
) -> changes.MergeDraftResult:
    agent = await session.agent(params.agent_id)
    async with _settled_draft(agent) as draft:
        return await merge_draft(agent, draft, params.hunks)


@handles(methods.DRAFT_DISCARD)
async def draft_discard(session: Session, params: AgentRef) -> Empty:
    async with _settled_draft(await session.agent(params.agent_id)) as draft:
        await session.runtime.files.discard_draft(draft)
    return Empty()
