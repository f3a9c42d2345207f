"""Creating, finding, following and putting away agents."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from agentls.agents.adoption import adopt_agents
from agentls.agents.agent import Agent
from agentls.agents.creation import create_agent, delete_agent, say_goodbye
from agentls.agents.folders import left_behind
from agentls.agents.records import stored_path
from agentls.agents.setup import configuration_of, merge_options
from agentls.agents.snapshot import take_snapshot
from agentls.agents.summaries import list_agents
from agentls.daemon.handlers.table import handles
from agentls.models.pool import check_model
from agentls.store.database import Write
from agentls_protocol import agents, methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Configured
from agentls_protocol.wire import AgentRef, Empty

if TYPE_CHECKING:
    from agentls.daemon.session import Session

MAX_ANNOUNCED = 200


async def create_for(
    session: Session, params: agents.CreateParams, writes: Sequence[Write] = ()
) -> Agent:
    return await create_agent(
        session.runtime,
        params,
        workspace=session.workspace(params.workspace),
        roots=session.roots_from(session.root(params.workspace)),
        config_dir=session.hello.config_dir,
        writes=writes,
    )


def adopt(session: Session, agent: Agent) -> agents.Created:
    """Subscribe a client to the agent that it has made."""
    session.subscriptions.drop(agent.id)
    session.subscriptions.follow(agent.id)
    if agent.spec.tools or agent.spec.hooks:
        session.daemon.clients.providers[agent.id] = session
    return agents.Created(agent_id=agent.id)


@handles(methods.AGENT_CREATE)
async def create(session: Session, params: agents.CreateParams) -> agents.Created:
    return adopt(session, await create_for(session, params))


@handles(methods.AGENT_LIST)
async def find(session: Session, params: agents.ListParams) -> agents.Agents:
    found = await list_agents(session.runtime, session.workspace_uris(params.workspace), params)
    if session.workspaces and not (params.offset or params.query or params.parent_id):
        here = session.workspace(params.workspace)
        found.left_behind = await session.runtime.db.scan(lambda db: left_behind(db, here)) or None
    return found


@handles(methods.WORKSPACE_ADOPT)
async def adopt_left_behind(session: Session, params: agents.AdoptParams) -> agents.Adopted:
    if not params.source.startswith("file:///"):
        raise AgentlsError("invalid_params", "source: it must be a file: URI.")
    old, new = stored_path(params.source), session.workspace(params.workspace)
    adopted = await adopt_agents(session.runtime, old, new)
    for agent_id in adopted[-MAX_ANNOUNCED:]:
        (await session.runtime.agent(agent_id)).announce()
    return agents.Adopted(agents=len(adopted))


@handles(methods.AGENT_SNAPSHOT)
async def snapshot(session: Session, params: agents.SnapshotParams) -> agents.Snapshot:
    return await take_snapshot(await session.current_agent(params.agent_id), params.turns)


@handles(methods.AGENT_SUBSCRIBE)
async def subscribe(session: Session, params: agents.SubscribeParams) -> agents.Subscribed:
    agent = await session.agent(params.agent_id)
    return agents.Subscribed(seq=await session.subscriptions.replay(agent, params.after))


@handles(methods.AGENT_UNSUBSCRIBE)
async def unsubscribe(session: Session, params: AgentRef) -> Empty:
    session.subscriptions.drop(params.agent_id)
    return Empty()


@handles(methods.AGENT_RENAME)
async def rename(session: Session, params: agents.RenameParams) -> Empty:
    agent = await session.agent(params.agent_id)
    async with agent.claimed():
        agent.amend(name=params.name, named=True)
        await agent.commit()
    agent.announce()
    return Empty()


@handles(methods.AGENT_ARCHIVE)
async def archive(session: Session, params: agents.ArchiveParams) -> Empty:
    agent = await session.agent(params.agent_id)
    async with agent.controlled():
        if params.archived and not agent.progress.open_turn:
            await say_goodbye(agent, session.hello)
        agent.archived = params.archived
        await agent.commit()
    agent.announce()
    return Empty()


@handles(methods.AGENT_DELETE)
async def delete(session: Session, params: AgentRef) -> Empty:
    agent = await session.agent(params.agent_id)
    await delete_agent(agent, session.hello)
    if agent.parent:
        session.daemon.teams.stir(agent)
    session.daemon.clients.providers.pop(params.agent_id, None)
    for other in session.daemon.clients.sessions:
        other.subscriptions.drop(params.agent_id)
    return Empty()


@handles(methods.AGENT_CONFIGURE)
async def configure(session: Session, params: agents.ConfigureParams) -> agents.Options:
    agent = await session.agent(params.agent_id)
    async with agent.claimed():
        for name in (params.options.model, params.options.fallback_model):
            if name is not None:
                check_model(name, (await configuration_of(agent)).settings)
        options = merge_options(agent.spec.options, params.options)
        agent.amend(options=options)
        await agent.commit(Configured(options=options))
    agent.announce()
    return options
