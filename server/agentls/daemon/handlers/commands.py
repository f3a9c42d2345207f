"""Slash commands."""

from contextlib import suppress
from dataclasses import dataclass

from agentls.commands.catalog import Catalog
from agentls.commands.source import Scope
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.daemon.workspaces import Workspaces
from agentls.supervisor.profiles import profile_of
from agentls.supervisor.setups import Setups
from agentls_protocol import methods
from agentls_protocol.commands import CommandList, CommandQuery
from agentls_protocol.errors import AgentlsError


@dataclass
class CommandHandlers:
    _catalog: Catalog
    _workspaces: Workspaces
    _setups: Setups

    @handles(methods.COMMAND_LIST)
    async def list_commands(self, session: Session, params: CommandQuery) -> CommandList:
        profile = None
        if params.agent_id:
            agent = await session.current_agent(params.agent_id)
            config, roots = await self._setups.configuration(agent), list(agent.roots)
            with suppress(AgentlsError):
                profile = profile_of(agent.spec, config)
        else:
            config = await self._workspaces.reloaded(session, session.workspace(params.workspace))
            profile = config.profiles.get(config.settings.profile or "code")
            roots = session.roots_from(session.root(params.workspace))
        scope = Scope(config, profile, session.hello.env, roots)
        return CommandList(commands=await self._catalog.listing(scope))
