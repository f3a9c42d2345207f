"""A server across its sessions: started when it is needed, and again after it has ended."""

import asyncio
import importlib
import time
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING

from agentls.config.configuration import Configuration
from agentls.config.profile import McpServer
from agentls.config.scripts import find_scripts
from agentls.mcp.catalog import Catalog
from agentls.mcp.launch import Launch, TokenStore
from agentls.mcp.results import NeedsLogin, SessionLost
from agentls.tools.base import Ask, ToolError, ToolResult
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.mcp.connection import Connection

MAX_RETRY_SECONDS = 300


class Server:
    def __init__(
        self, launch: Launch, entry: McpServer, config: Configuration, tokens: TokenStore
    ) -> None:
        self.config = config
        self.used = time.monotonic()
        self.launch, self._entry, self._tokens = launch, entry, tokens
        self._challenge: object = None
        self._connection: Connection | None = None
        self._lock = asyncio.Lock()
        self._calls = 0
        self._failures = 0
        self._failure = ToolError()
        self._retry_at = 0.0
        self._closed = False

    @property
    def busy(self) -> bool:
        return self._calls > 0 or self._lock.locked()

    def configure(self, config: Configuration) -> None:
        """After a change to the files, a server that failed gets another chance at once."""
        if config is not self.config:
            self.config, self._retry_at = config, 0

    async def catalog(self, *, retry: bool = False) -> Catalog:
        """With `retry`, a server that failed gets another chance at once."""
        self._retry_at = 0 if retry else self._retry_at
        return (await self._ready())[1]

    async def call(
        self, name: str, args: Json, output: Callable[[str], None], ask: Ask
    ) -> ToolResult:
        return await self._use(lambda connection: connection.call(name, args, output, ask))

    async def prompt(self, name: str, arguments: dict[str, str]) -> ToolResult:
        return await self._use(lambda connection: connection.prompt(name, arguments))

    async def resource(self, uri: str, ask: Ask | None = None) -> ToolResult:
        return await self._use(lambda connection: connection.resource(uri, ask))

    async def log_in(self, show: Callable[[str], Awaitable[object]]) -> None:
        """`show` gets the address for the browser."""
        await self._prepare_login()
        from agentls.mcp.oauth import log_in

        try:
            await self.catalog(retry=True)
        except NeedsLogin as refusal:
            self._challenge = refusal.challenge or self._challenge
        except ToolError:
            pass  # It may be the old sign-in that fails.
        await log_in(self.launch, self._tokens, self._challenge, show)
        self._challenge = None

    async def log_out(self) -> None:
        await self._prepare_login()
        from agentls.mcp.oauth import log_out

        await log_out(self.launch, self._tokens)

    async def _prepare_login(self) -> None:
        if not self.launch.can_log_in:
            raise ToolError(
                "only a server with a `url` and no credentials of its own has a sign-in"
            )
        await asyncio.to_thread(self._prepare)

    async def _use(self, send: Callable[["Connection"], Awaitable[ToolResult]]) -> ToolResult:
        """Sent again only if the server is known not to have acted on it."""
        self._calls += 1
        try:
            try:
                return await send((await self._ready())[0])
            except SessionLost:
                return await send((await self._ready())[0])
        except NeedsLogin as refusal:
            self._challenge = refusal.challenge  # It may name a scope that only this call needs.
            await self.stop()
            raise
        finally:
            self._calls -= 1
            self.used = time.monotonic()

    async def stop(self) -> None:
        """The next use starts it again."""
        connection, self._connection, self._retry_at = self._connection, None, 0
        if connection:
            await connection.aclose()

    async def aclose(self) -> None:
        self._closed = True
        await self.stop()

    async def _ready(self) -> tuple["Connection", Catalog]:
        async with self._lock:
            began = self.used = time.monotonic()
            if began < self._retry_at:
                raise self._failure.with_traceback(None)
            try:
                try:
                    connection = await self._connect()
                    catalog = await connection.catalog()
                except SessionLost:
                    connection = await self._connect()
                    catalog = await connection.catalog()
            except ToolError as error:
                # Every model request asks for the tools, and must not wait for a broken server.
                wait = max(2.0**self._failures - 1, 5 * (time.monotonic() - began - 1))
                self._failures, self._failure = min(self._failures + 1, 16), error
                self._retry_at = time.monotonic() + min(wait, MAX_RETRY_SECONDS)
                raise
            self._failures = 0
            return connection, catalog

    async def _connect(self) -> "Connection":
        if not (self._connection and self._connection.alive):
            await self.stop()
            await asyncio.to_thread(self._prepare)
            if self._closed:
                raise ToolError("the daemon is stopping")
            from agentls.mcp.connection import Connection

            self._connection = Connection(self.launch, self._tokens)
        connection = self._connection
        await connection.started()
        return connection

    def _prepare(self) -> None:
        importlib.import_module("agentls.mcp.connection")
        scripts = find_scripts((), [self._entry], self.config.workspace)
        if changed := self.config.changed_script(scripts):
            raise ToolError(f"{changed} has changed. Run `agentls trust`")
