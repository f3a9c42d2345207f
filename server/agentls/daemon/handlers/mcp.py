"""The state of MCP servers, signing in to them, and their resources."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import PurePath
from typing import NamedTuple

from agentls.config.formats.document import printable, suggest
from agentls.config.profile import McpServer
from agentls.config.scripts import server_words
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.daemon.workspaces import Workspaces
from agentls.mcp.pool import McpPool
from agentls.mcp.results import NeedsLogin
from agentls.mcp.server import Server
from agentls.tools.base import ToolError
from agentls_protocol import mcp, methods
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty, WorkspaceRef

MAX_MATCHES = 100


class _Configured(NamedTuple):
    name: str
    entry: McpServer
    profile: str | None
    server: Callable[[], Server]


@dataclass
class McpHandlers:
    _workspaces: Workspaces
    _pool: McpPool

    @handles(methods.MCP_LIST)
    async def list_servers(self, session: Session, params: WorkspaceRef) -> mcp.McpServers:
        configured = await self._configured(session, params)
        return mcp.McpServers(servers=await asyncio.gather(*map(_describe, configured)))

    @handles(methods.MCP_LOGIN)
    async def log_in(self, session: Session, params: mcp.McpServerRef) -> mcp.McpLogin:
        with _failing(f"Cannot sign in to {params.name}"):
            server = (await self._named(session, params)).server()
            return mcp.McpLogin(url=await self._pool.logins.start(server))

    @handles(methods.MCP_AWAIT_LOGIN)
    async def await_login(self, session: Session, params: mcp.McpServerRef) -> mcp.McpServerInfo:
        one = await self._named(session, params)
        with _failing(f"Not signed in to {params.name}"):
            await self._pool.logins.wait(one.server())
            await self._pool.restart(one.server().launch.url)
        return await _describe(one)

    @handles(methods.MCP_LOGOUT)
    async def log_out(self, session: Session, params: mcp.McpServerRef) -> Empty:
        with _failing(f"Cannot sign out of {params.name}"):
            server = (await self._named(session, params)).server()
            await server.log_out()
            await self._pool.restart(server.launch.url)
        return Empty()

    @handles(methods.MCP_RESOURCES)
    async def resources(self, session: Session, params: mcp.McpResourceQuery) -> mcp.McpResources:
        shared = [one for one in await self._configured(session, params) if not one.profile]
        wanted = params.query.casefold()
        found = [
            resource
            for listed in await asyncio.gather(*map(_resources, shared))
            for resource in listed
            if wanted in f"{resource.mention} {resource.name}".casefold()
        ]
        return mcp.McpResources(resources=found[:MAX_MATCHES])

    async def _configured(self, session: Session, params: WorkspaceRef) -> list[_Configured]:
        config = await self._workspaces.reloaded(session, session.workspace(params.workspace))
        roots = session.roots_from(session.root(params.workspace))
        owners = [(None, config.settings.mcp_servers)]
        found: list[_Configured] = []
        for owner, servers in (*owners, *((n, p.mcp_servers) for n, p in config.profiles.items())):
            for name, entry in servers.items():
                if not any((name, entry) == (one.name, one.entry) for one in found):
                    server = partial(
                        self._pool.server, name, entry, config, session.hello.env, roots
                    )
                    found.append(_Configured(name, entry, owner, server))
        return found

    async def _named(self, session: Session, params: mcp.McpServerRef) -> _Configured:
        configured = await self._configured(session, params)
        if found := next((one for one in configured if one.name == params.name), None):
            return found
        hint = suggest(params.name, [one.name for one in configured])
        raise AgentlsError("not_found", f"No MCP server is named `{params.name}`.{hint}")


async def _describe(one: _Configured) -> mcp.McpServerInfo:
    info = mcp.McpServerInfo(
        name=one.name,
        target=_target(one.entry),
        remote=bool(one.entry.url),
        state="running",
        profile=one.profile,
    )
    try:
        catalog = await one.server().catalog(retry=True)
    except ToolError as error:
        info.state = "needs_login" if isinstance(error, NeedsLogin) else "failed"
        info.error = printable(str(error))
    else:
        info.tools, info.prompts = len(catalog.own_tools), len(catalog.prompts)
        info.resources = len(catalog.resources)
    return info


def _target(entry: McpServer) -> str:
    if entry.command:
        return PurePath(server_words(entry.command, entry.args)[0]).name
    address = (entry.url or "").split("://", 1)[-1]
    return address.partition("/")[0].partition("?")[0].rpartition("@")[2]


async def _resources(one: _Configured) -> list[mcp.McpResource]:
    with suppress(ToolError):
        return [
            mcp.McpResource(mention=f"{one.name}:{r.uri}", name=r.name, description=r.description)
            for r in (await one.server().catalog()).resources
            if not r.is_template
        ]
    return []


@contextmanager
def _failing(what: str) -> Iterator[None]:
    try:
        yield
    except ToolError as error:
        raise AgentlsError("denied", printable(f"{what}: {error}.")) from None
