"""Creating, finding, following and putting away agents."""

from dataclasses import dataclass

from agentls.conversation.records import stored_path
from agentls.daemon.clients import Clients
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.adoption import Adoption
from agentls.supervisor.agent import Agent
from agentls.supervisor.branches import Branches
from agentls.supervisor.lifecycle import Lifecycle
from agentls.supervisor.registry import Registry
from agentls.teams.dispatchers import Dispatchers
from agentls_protocol import agents, control, methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import AgentRef, Empty


@dataclass
class AgentHandlers:
    _registry: Registry
    _lifecycle: Lifecycle
    _branches: Branches
    _adoption: Adoption
    _clients: Clients
    _dispatchers: Dispatchers

    @handles(methods.AGENT_CREATE)
    async def create(self, session: Session, params: agents.CreateParams) -> agents.Created:
        agent = await self._lifecycle.create(params, session.place(params.workspace))
        return self._hand_over(session, agent)

    @handles(methods.AGENT_FORK)
    async def fork(self, session: Session, params: control.ForkParams) -> agents.Created:
        source = await session.current_agent(params.agent_id)
        agent = await self._branches.fork(source, params.entry_id, params.new_agent_id)
        return self._hand_over(session, agent)

    @handles(methods.AGENT_IMPORT)
    async def import_agent(self, session: Session, params: control.ImportParams) -> agents.Created:
        agent = await self._branches.import_agent(params, session.place(params.workspace))
        return self._hand_over(session, agent)

    @handles(methods.AGENT_LIST)
    async def find(self, session: Session, params: agents.ListParams) -> agents.Agents:
        found = await self._registry.search(session.workspace_uris(params.workspace), params)
        if session.workspaces and not (params.offset or params.query or params.parent_id):
            here = session.workspace(params.workspace)
            found.left_behind = await self._adoption.left_behind(here) or None
        return found

    @handles(methods.WORKSPACE_ADOPT)
    async def adopt(self, session: Session, params: agents.AdoptParams) -> agents.Adopted:
        if not params.source.startswith("file:///"):
            raise AgentlsError("invalid_params", "source: it must be a file: URI.")
        old, new = stored_path(params.source), session.workspace(params.workspace)
        return agents.Adopted(agents=await self._adoption.adopt(old, new))

    @handles(methods.AGENT_SNAPSHOT)
    async def snapshot(self, session: Session, params: agents.SnapshotParams) -> agents.Snapshot:
        agent = await session.current_agent(params.agent_id)
        return await self._branches.snapshot(agent, params.turns)

    @handles(methods.AGENT_SUBSCRIBE)
    async def subscribe(
        self, session: Session, params: agents.SubscribeParams
    ) -> agents.Subscribed:
        agent = await session.agent(params.agent_id)
        return agents.Subscribed(seq=await session.subscriptions.replay(agent, params.after))

    @handles(methods.AGENT_UNSUBSCRIBE)
    async def unsubscribe(self, session: Session, params: AgentRef) -> Empty:
        session.subscriptions.drop(params.agent_id)
        return Empty()

    @handles(methods.AGENT_RENAME)
    async def rename(self, session: Session, params: agents.RenameParams) -> Empty:
        async with session.claimed(params.agent_id) as conversation:
            await conversation.rename(params.name)
        return Empty()

    @handles(methods.AGENT_CONFIGURE)
    async def configure(self, session: Session, params: agents.ConfigureParams) -> agents.Options:
        agent = await session.agent(params.agent_id)
        return await self._lifecycle.configure(agent, params.options, params.policy)

    @handles(methods.AGENT_ARCHIVE)
    async def archive(self, session: Session, params: agents.ArchiveParams) -> Empty:
        agent = await session.agent(params.agent_id)
        async with agent.controlled() as conversation:
            if params.archived:
                await self._lifecycle.archive(agent, session.hello)
            else:
                await conversation.archive(False)
        return Empty()

    @handles(methods.AGENT_DELETE)
    async def delete(self, session: Session, params: AgentRef) -> Empty:
        agent = await session.agent(params.agent_id)
        await self._lifecycle.delete(agent, session.hello)
        if agent.parent:
            self._dispatchers.stir(agent)
        self._clients.forget(agent.id)
        return Empty()

    def _hand_over(self, session: Session, agent: Agent) -> agents.Created:
        """Subscribe a client to the agent that it has made."""
        session.subscriptions.drop(agent.id)
        session.subscriptions.follow(agent.id)
        if agent.spec.tools or agent.spec.hooks:
            self._clients.providers[agent.id] = session
        return agents.Created(agent_id=agent.id)
