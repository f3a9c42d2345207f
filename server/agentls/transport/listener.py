"""The shared daemon's socket: who may connect, and when the process is done."""

import asyncio
import json
import logging
import os
import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from agentls.config.locations import Locations
from agentls.config.settings import WebSocket
from agentls.daemon.daemon import Daemon
from agentls.daemon.link import Hello
from agentls.system.streams import LocalServer, over_socket
from agentls.transport.channel import Channel, StreamChannel
from agentls.transport.connection import FLUSH_SECONDS, Connection
from agentls.transport.logs import log_path
from agentls.transport.opening import Opening, checked, read_hello
from agentls_protocol import __version__
from agentls_protocol.errors import AgentlsError
from agentls_protocol.local import HELLO, build
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.transport.websocket import WebSocketListener

logger = logging.getLogger(__name__)

MAX_CLIENTS = 256
OPENING_SECONDS = 30
STARTER_SECONDS = 10
"""However short the idle time, the client that started the daemon has this long to connect."""


class Listener:
    def __init__(
        self,
        daemon: Daemon,
        locations: Locations,
        serve: Callable[[str, Connection], Awaitable[int]],
    ) -> None:
        self._daemon, self._locations, self._serve = daemon, locations, serve
        self._build = build(__version__)
        self._server = LocalServer(locations.socket, lambda peer: self._spawn(self._visit(peer)))
        self.address = self._server.address
        self._websocket: WebSocketListener | None = None
        self._changing_websocket = asyncio.Lock()
        self._tasks: set[asyncio.Task[None]] = set()
        self._clients: set[Connection] = set()
        self._visited = asyncio.Event()
        self._left = asyncio.Event()
        self._stopped = asyncio.Event()

    @asynccontextmanager
    async def listening(self, websocket: WebSocket | None) -> AsyncIterator[None]:
        self._server.bind(MAX_CLIENTS)
        if websocket:
            try:
                await self._open_websocket(websocket, Hello(self._locations.home, dict(os.environ)))
            except AgentlsError as error:
                logger.error("%s", error.message)  # Local clients are served all the same.
        self._server.start()
        try:
            yield
        finally:
            self.stop()
            await self._part_from_clients()

    async def until_done(self, idle_seconds: float) -> None:
        self._spawn(self._stop_when_idle(idle_seconds))
        await self._stopped.wait()

    def stop(self) -> None:
        """From this instant nobody is greeted, so a client on its way starts the next daemon."""
        if not self._stopped.is_set():
            self._stopped.set()
            self._server.close()

    async def _stop_when_idle(self, seconds: float) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._visited.wait(), STARTER_SECONDS)
        while True:
            await self._daemon.until_idle(seconds)
            if self._websocket:  # Its clients could not start us again.
                await self._stopped.wait()
            if not self._clients:
                break
            while self._clients:  # Greeted, but not attached yet.
                self._left.clear()
                await self._left.wait()
        logger.info("Idle for %g s", seconds)
        self.stop()

    def _spawn(self, work: Coroutine[None, None, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _visit(self, peer: socket.socket) -> None:
        with peer, suppress(OSError):
            channel = StreamChannel(over_socket(peer))
            try:
                async with asyncio.timeout(OPENING_SECONDS):
                    body = await channel.read()
                if body is not None and not self._stopped.is_set():
                    self._visited.set()
                    await self._answer(_parse(body), channel, peer)
            except AgentlsError as error:
                await _reply(channel, {"error": error.to_reply()})

    async def _answer(self, opening: Opening, channel: Channel, peer: socket.socket) -> None:
        params = opening.params
        if opening.method == "daemon/stop":
            self.stop()
            peer.dup().detach()  # Stays open, so the caller sees the end when we have exited.
        elif opening.method != "daemon/status":
            if not self._accepts_version(params):
                return
            if opening.method == HELLO:
                await self._greet(channel, read_hello(params), params["protocol"])
                return
            if opening.method != "daemon/start":
                raise AgentlsError("invalid_request", f"A connection opens with {HELLO}.")
            if params.get("websocket"):
                await self._open_websocket(
                    checked(WebSocket, params["websocket"]), read_hello(params)
                )
        await _reply(channel, {"result": self._status()})

    def _accepts_version(self, params: Json) -> bool:
        """False once we have made way for the client's version. Raises if we cannot."""
        theirs = params.get("version")
        if theirs in (__version__, self._build):
            return True
        turns = self._daemon.status().running_turns
        if turns or self._clients or self._websocket:
            advice = (
                f"It is in use (clients: {len(self._clients)}, running turns: {turns}). Run "
                "`agentls daemon stop` when it suits you, or use --standalone until then."
            )
        elif params.get("handOver"):
            logger.info("Making way for version %s", theirs)
            self.stop()
            return False
        else:
            advice = "Restart the client, so that both are the version that is installed."
        raise AgentlsError(
            "version_mismatch",
            f"This is agentls {theirs}, but the daemon (pid {os.getpid()}) is {__version__}. "
            + advice,
        )

    async def _greet(self, channel: Channel, hello: Hello, protocol: str) -> None:
        if len(self._clients) >= MAX_CLIENTS:
            raise AgentlsError("limit", f"The daemon has its limit of {MAX_CLIENTS} clients.")
        connection = Connection(channel, hello)
        connection.send({"jsonrpc": "2.0", "id": 0, "result": {"version": __version__}})
        await self._attend(connection, protocol)

    async def _attend(self, connection: Connection, protocol: str = "lsp") -> None:
        if self._stopped.is_set():
            return
        self._clients.add(connection)
        logger.debug("A client came (%s)", protocol)
        async with connection:
            try:
                await self._serve(protocol, connection)
            except Exception:
                logger.exception("Serving a client failed")
            finally:
                self._clients.discard(connection)
                self._left.set()
                logger.debug("A client left")

    async def _open_websocket(self, settings: WebSocket, hello: Hello) -> None:
        async with self._changing_websocket:
            if self._websocket is None:
                listener_type = await asyncio.to_thread(_import_websocket)
                websocket = listener_type(settings, self._locations, hello, self._attend)
                await websocket.start()
                self._websocket = websocket
            elif self._websocket.settings == settings:
                self._websocket.hello = hello
            else:
                raise AgentlsError(
                    "conflict",
                    f"The daemon already listens on {self._websocket.url} with other settings. "
                    "Run `agentls daemon stop` first.",
                )

    async def _part_from_clients(self) -> None:
        self._daemon.stopping = True
        for connection in self._clients:
            connection.end("connection/stopped")
        with suppress(TimeoutError):
            async with asyncio.timeout(5 * FLUSH_SECONDS):
                while self._clients:
                    self._left.clear()
                    await self._left.wait()
        if self._websocket:
            await self._websocket.aclose()

    def _status(self) -> Json:
        status = self._daemon.status().to_json()
        status |= {"socket": self.address, "log": str(log_path(self._locations))}
        if self._websocket:
            status["websocket"] = self._websocket.url
            status["tokenFile"] = str(self._websocket.token_file)
        return status


def _import_websocket() -> type["WebSocketListener"]:
    from agentls.transport.websocket import WebSocketListener

    return WebSocketListener


def _parse(body: bytes) -> Opening:
    try:
        return checked(Opening, json.loads(body))
    except (ValueError, RecursionError):
        raise AgentlsError("parse_error", "The opening request is not JSON.") from None


async def _reply(channel: Channel, outcome: Json) -> None:
    await channel.write([json.dumps({"jsonrpc": "2.0", "id": 0, **outcome}).encode()])
