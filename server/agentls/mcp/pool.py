"""The daemon's MCP servers. Agents that would start one in the same way share it."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any

from agentls.config.configuration import Configuration
from agentls.config.formats.document import printable
from agentls.config.profile import McpServer, Profile
from agentls.mcp.launch import TokenStore, plan_launch, wanted_servers
from agentls.mcp.logins import Logins
from agentls.mcp.results import Listed
from agentls.mcp.search import SearchTools, hide_excess
from agentls.mcp.server import Server
from agentls.mcp.tool import McpTool, model_name
from agentls.system.bounded import drop_oldest
from agentls.tools.base import Tool, ToolError

__all__ = ["McpPool", "wanted_servers"]

IDLE_SECONDS = 30 * 60
MAX_SERVERS = 256
MAX_AGENTS = 1000


@dataclass
class _Seen:
    """What one agent has been told."""

    warnings: set[str] = field(default_factory=set)


class McpPool:
    def __init__(self, tokens: TokenStore) -> None:
        self.logins = Logins()
        self._tokens = tokens
        self._servers: dict[tuple[Path, str, str], Server] = {}
        self._agents: dict[str, _Seen] = {}
        self._sweeper: asyncio.Task[None] | None = None

    async def tools(
        self,
        *,
        agent_id: str,
        servers: Mapping[str, McpServer],
        config: Configuration,
        profile: Profile,
        env: Mapping[str, str],
        roots: Sequence[Path],
        offers: Callable[[str], bool],
        warn: Callable[[str], None],
    ) -> list[Tool[Any]]:
        """A server that fails costs its own tools and a warning, never the turn."""
        if not servers:
            return []
        problems: list[str] = []
        instructions: dict[str, str] = {}

        def server(name: str) -> Server:
            return self.server(name, servers[name], config, env, roots)

        async def listing(name: str) -> list[tuple[str, Listed]]:
            try:
                catalog = await server(name).catalog()
            except ToolError as error:
                problems.append(f"The MCP server {name} is not available: {error}")
                return []
            listed, instructions[name] = catalog.tools, catalog.instructions
            names = [own.name for own in listed]
            problems.extend(config.unmatched_tools(profile, name, servers[name], names))
            return [(name, own) for own in listed]

        tools: dict[str, McpTool] = {}
        reserved = {*config.tool_names, SearchTools.name}
        for listed in await asyncio.gather(*map(listing, servers)):
            for name, own in listed:
                if not (passes(own.name, servers[name]) and offers(f"{name}/{own.name}")):
                    continue
                shown = servers[name].rename.get(own.name) or model_name(name, own.name)
                if shown in tools or shown in reserved:
                    if own.name in servers[name].rename:
                        problems.append(f"{name}/{own.name} is not renamed: {shown} is taken.")
                    shown = model_name(name, own.name, distinct=True)
                tools[shown] = McpTool(shown, name, partial(server, name), own, instructions[name])

        seen = self._seen(agent_id)
        for problem in problems:
            if problem not in seen.warnings:
                warn(printable(problem))
        seen.warnings = set(problems)
        hidden = hide_excess(list(tools.values()))
        for tool in hidden:
            tool.listed = False
        return [*([SearchTools(hidden)] if hidden else []), *tools.values()]

    async def restart(self, url: str) -> None:
        """After a sign-in or a sign-out: a session may be bound to its user."""
        await asyncio.gather(*(s.stop() for s in self._servers.values() if s.launch.url == url))

    async def aclose(self) -> None:
        await self.logins.aclose()
        if self._sweeper:
            self._sweeper.cancel()
        await asyncio.gather(*(server.aclose() for server in self._servers.values()))

    def server(
        self,
        name: str,
        entry: McpServer,
        config: Configuration,
        env: Mapping[str, str],
        roots: Sequence[Path],
    ) -> Server:
        launch = plan_launch(name, entry, config, env, roots)
        key = config.workspace, name, launch.key
        if key not in self._servers:
            if len(self._servers) >= MAX_SERVERS:
                raise ToolError(f"{MAX_SERVERS} servers are in use already")
            self._servers[key] = Server(launch, entry, config, self._tokens)
            if self._sweeper is None or self._sweeper.done():
                self._sweeper = asyncio.create_task(self._sweep())
        self._servers[key].configure(config)
        return self._servers[key]

    def _seen(self, agent_id: str) -> _Seen:
        seen = self._agents[agent_id] = self._agents.pop(agent_id, _Seen())
        drop_oldest(self._agents, MAX_AGENTS)
        return seen

    async def _sweep(self) -> None:
        """Ends idle servers, and with them those that the configuration no longer names."""
        while self._servers:
            await asyncio.sleep(IDLE_SECONDS / 6)
            for key, server in list(self._servers.items()):
                if not server.busy and time.monotonic() - server.used > IDLE_SECONDS:
                    del self._servers[key]
                    await server.aclose()


def passes(tool: str, entry: McpServer) -> bool:
    def among(globs: Sequence[str]) -> bool:
        return any(fnmatchcase(tool, glob) for glob in globs)

    return among(entry.include) and not among(entry.exclude)
