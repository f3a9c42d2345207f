"""A server across its sessions: started when it is needed, and again after it has ended."""

import asyncio
import importlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from agentls.config.configuration import Configuration
from agentls.config.profile import McpServer
from agentls.config.scripts import find_scripts
from agentls.mcp.launch import Launch
from agentls.mcp.results import Listed, SessionLost
from agentls.tools.base import ToolError, ToolResult
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.mcp.connection import Connection

MAX_RETRY_SECONDS = 300


class Server:
    def __init__(self, launch: Launch, entry: McpServer, config: Configuration) -> None:
        self.config = config
        self.used = time.monotonic()
        self._launch, self._entry = launch, entry
        self._connection: Connection | None = None
        self._lock = asyncio.Lock()
        self._calls = 0
        self._failures = 0
        self._failure = ""
        self._retry_at = 0.0
        self._closed = False

    @property
    def busy(self) -> bool:
        return self._calls > 0 or self._lock.locked()

    def configure(self, config: Configuration) -> None:
        """After a change to the files, a server that failed gets another chance at once."""
        if config is not self.config:
            self.config, self._retry_at = config, 0

    async def tools(self) -> list[Listed]:
        return (await self._ready())[1]

    async def call(self, name: str, args: Json, output: Callable[[str], None]) -> ToolResult:
        """Sent again only if the server is known not to have acted on it."""
        self._calls += 1
        try:
            connection, _ = await self._ready()
            try:
                return await connection.call(name, args, output)
            except SessionLost:
                connection, _ = await self._ready()
                return await connection.call(name, args, output)
        finally:
            self._calls -= 1
            self.used = time.monotonic()

    async def stop(self) -> None:
        """The next use starts it again."""
        connection, self._connection = self._connection, None
        if connection:
            await connection.aclose()

    async def aclose(self) -> None:
        self._closed = True
        await self.stop()

    async def _ready(self) -> tuple["Connection", list[Listed]]:
        async with self._lock:
            began = self.used = time.monotonic()
            if began < self._retry_at:
                raise ToolError(self._failure)
            try:
                try:
                    connection = await self._connect()
                    tools = await connection.tools()
                except SessionLost:
                    connection = await self._connect()
                    tools = await connection.tools()
            except ToolError as error:
                # Every model request asks for the tools, and must not wait for a broken server.
                wait = max(2.0**self._failures - 1, 5 * (time.monotonic() - began - 1))
                self._failures, self._failure = min(self._failures + 1, 16), str(error)
                self._retry_at = time.monotonic() + min(wait, MAX_RETRY_SECONDS)
                raise
            self._failures = 0
            return connection, tools

    async def _connect(self) -> "Connection":
        if not (self._connection and self._connection.alive):
            await self.stop()
            await asyncio.to_thread(self._prepare)
            if self._closed:
                raise ToolError("the daemon is stopping")
            from agentls.mcp.connection import Connection

            self._connection = Connection(self._launch)
        connection = self._connection
        await connection.started()
        return connection

    def _prepare(self) -> None:
        importlib.import_module("agentls.mcp.connection")
        scripts = find_scripts((), [self._entry], self.config.workspace)
        if changed := self.config.changed_script(scripts):
            raise ToolError(f"{changed} has changed. Run `agentls trust`")
