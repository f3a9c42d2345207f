"""Branches, exports, compaction, state and the ledger."""

from __future__ import annotations

import asyncio
from typing import TYPE_CHECKING

from agentls.agents import branches, copies, exchange, ledger
from agentls.agents.agent import Agent
from agentls.agents.compaction import compact
from agentls.agents.creation import require_idle
from agentls.agents.records import TurnRecord, new_id
from agentls.agents.state import read_state, set_state
from agentls.agents.turn import Turn
from agentls.daemon.handlers.agents import adopt, create_for
from agentls.daemon.handlers.table import handles
from agentls_protocol import agents, control, methods, usage
from agentls_protocol.wire import AgentRef, Empty

if TYPE_CHECKING:
    from agentls.daemon.session import Session


@handles(methods.AGENT_HISTORY)
async def history(session: Session, params: control.HistoryParams) -> control.History:
    return await branches.list_entries(await session.current_agent(params.agent_id), params)


@handles(methods.AGENT_REWIND)
async def rewind(session: Session, params: control.RewindParams) -> control.Rewound:
    agent = await session.agent(params.agent_id)
    undone = await branches.rewind(agent, params.entry_id, undo_files=params.undo_files)
    return control.Rewound(undone=undone)


@handles(methods.AGENT_FORK)
async def fork(session: Session, params: control.ForkParams) -> agents.Created:
    source = await session.current_agent(params.agent_id)
    return adopt(session, await copies.fork(source, params.entry_id, params.new_agent_id))


@handles(methods.AGENT_EXPORT)
async def export(session: Session, params: control.ExportParams) -> control.Exported:
    agent = await session.current_agent(params.agent_id)
    branch, spec = await copies.whole_branch(agent), agent.spec
    if params.format == "markdown":
        text = await asyncio.to_thread(exchange.to_markdown, spec.name, branch)
    else:
        text = await asyncio.to_thread(exchange.to_json, spec.name, spec.profile_name, branch)
    return control.Exported(text=text)


@handles(methods.AGENT_IMPORT)
async def import_agent(session: Session, params: control.ImportParams) -> agents.Created:
    name, branch = await asyncio.to_thread(exchange.from_json, params.text)
    agent_id = params.agent_id or new_id("agent")
    copy = await asyncio.to_thread(copies.Copy, agent_id, name, branch, session.runtime.tools)
    wish = agents.CreateParams(
        workspace=params.workspace,
        agent_id=agent_id,
        name=name,
        profile=params.profile,
        policy=params.policy or (None if params.profile else "read_only"),
    )
    return adopt(session, await create_for(session, wish, [copy.write]))


@handles(methods.AGENT_COMPACT)
async def compact_now(session: Session, params: AgentRef) -> control.Compacted:
    agent = await session.agent(params.agent_id)
    async with agent.controlled():
        require_idle(agent, "It compacts by itself when it needs to.")
        before = agent.history.tokens
        agent.compacting = asyncio.create_task(_halve(session, agent))
        try:
            await agent.compacting
        finally:
            agent.compacting = None
        return control.Compacted(tokens_before=before, tokens_after=agent.history.tokens)


async def _halve(session: Session, agent: Agent) -> None:
    # Never stored or launched: it only lends its model and its hooks.
    turn = Turn(agent, TurnRecord(turn_id=new_id("turn"), base=agent.progress.head), session)
    await turn.prepare()
    tokens = agent.history.tokens
    await compact(turn, min(tokens, (await turn.model()).context_window or tokens) // 2)


@handles(methods.STATE_GET)
async def get_state(session: Session, params: AgentRef) -> control.State:
    return control.State(**await read_state(await session.agent(params.agent_id)))


@handles(methods.STATE_SET)
async def put_state(session: Session, params: control.SetStateParams) -> Empty:
    agent = await session.agent(params.agent_id)
    async with agent.claimed():
        await set_state(agent, params.scope, params.key, params.value)
    return Empty()


@handles(methods.USAGE_REPORT)
async def usage_report(session: Session, params: usage.UsageQuery) -> usage.UsageReport:
    if params.agent_id is not None:
        await session.agent(params.agent_id)
    return await ledger.report(session.runtime.db, session.workspace_uris(params.workspace), params)


@handles(methods.USAGE_ADD)
async def add_usage(session: Session, params: usage.AddUsageParams) -> Empty:
    agent = await session.agent(params.agent_id)
    async with agent.claimed():
        await agent.commit(ledger.spend_elsewhere(agent, params))
    agent.announce()
    return Empty()
