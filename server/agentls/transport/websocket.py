"""The same protocol over WebSocket: one JSON-RPC message in each frame, always behind a token."""

import asyncio
import hmac
import logging
import os
import secrets
import ssl
from collections.abc import Awaitable, Callable, Sequence
from http import HTTPStatus
from pathlib import Path

from websockets.asyncio.server import Server, ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response
from websockets.typing import Subprotocol

from agentls.config.locations import Locations, expand_home
from agentls.config.settings import WebSocket
from agentls.daemon.link import Hello
from agentls.system.files import UPDATING, set_permissions
from agentls.transport.connection import FLUSH_SECONDS, Connection
from agentls_protocol.errors import AgentlsError
from agentls_protocol.framing import MAX_MESSAGE_BYTES

logger = logging.getLogger(__name__)

SUBPROTOCOL = Subprotocol("agentls")
TOKEN_SUBPROTOCOL = "agentls.token."
"""Browsers cannot set a header, and a token in the URL would end up in logs and histories."""
MIN_TOKEN_CHARACTERS = 16
HANDSHAKE_SECONDS = 10
MAX_HANDSHAKES = 64


class WebSocketListener:
    def __init__(
        self,
        settings: WebSocket,
        locations: Locations,
        hello: Hello,
        attend: Callable[[Connection], Awaitable[None]],
    ) -> None:
        self.settings = settings
        self.hello = hello
        self.token_file = locations.state / "websocket-token"
        self.url = ""
        self._home = locations.home
        self._attend = attend
        self._origins = {_normal(origin) for origin in settings.origins}
        self._token = b""
        self._server: Server | None = None
        self._strangers: dict[ServerConnection, None] = {}
        self._admitted: set[ServerConnection] = set()

    async def start(self) -> None:
        host, port = self.settings.host.strip() or "127.0.0.1", self.settings.port
        tls = await asyncio.to_thread(self._tls_context)
        self._token = await asyncio.to_thread(_load_token, self.token_file)
        try:
            self._server = await serve(
                self._handle,
                host,
                port,
                ssl=tls,
                create_connection=self._counted_connection(),
                process_request=self._check,
                select_subprotocol=_select_subprotocol,
                compression=None,
                max_size=MAX_MESSAGE_BYTES,
                max_queue=2,
                open_timeout=HANDSHAKE_SECONDS,
                close_timeout=FLUSH_SECONDS,
                server_header=None,
            )
        except (OSError, OverflowError, ValueError) as error:
            raise AgentlsError("bad_config", f"Cannot listen on {host}:{port}: {error}") from None
        port = next(iter(self._server.sockets)).getsockname()[1]
        self.url = f"{'wss' if tls else 'ws'}://{f'[{host}]' if ':' in host else host}:{port}"
        logger.info("Listening on %s", self.url)

    async def aclose(self) -> None:
        if self._server:
            self._server.close()
            await asyncio.wait([asyncio.create_task(self._server.wait_closed())], timeout=1)

    def _tls_context(self) -> ssl.SSLContext | None:
        certificate, key = self.settings.certificate, self.settings.key
        if not certificate:
            if key:
                raise AgentlsError("bad_config", "A TLS key needs a certificate.")
            return None
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        try:
            context.load_cert_chain(
                expand_home(certificate, self._home),
                expand_home(key, self._home) if key else None,
                password="",  # There is no terminal to ask at.
            )
        except OSError as error:
            raise AgentlsError(
                "bad_config", f"Cannot use the certificate {certificate} and its key: {error}"
            ) from None
        return context

    def _counted_connection(self) -> type[ServerConnection]:
        strangers, admitted = self._strangers, self._admitted

        class Counted(ServerConnection):
            def connection_made(self, transport: asyncio.BaseTransport) -> None:
                super().connection_made(transport)
                # Silent peers must use up neither our descriptors nor the clients' places.
                strangers[self] = None
                if len(strangers) > MAX_HANDSHAKES:
                    oldest = next(iter(strangers))
                    del strangers[oldest]
                    oldest.transport.abort()

            def connection_lost(self, exc: Exception | None) -> None:
                strangers.pop(self, None)
                admitted.discard(self)
                super().connection_lost(exc)

        return Counted

    def _check(self, peer: ServerConnection, request: Request) -> Response | None:
        origins = request.headers.get_all("Origin")
        if any(_normal(origin) not in self._origins for origin in origins):
            return peer.respond(HTTPStatus.FORBIDDEN, "This Origin is not allowed.\n")
        if not hmac.compare_digest(_offered_token(request), self._token):
            response = peer.respond(HTTPStatus.UNAUTHORIZED, "A valid token is needed.\n")
            response.headers["WWW-Authenticate"] = "Bearer"
            return response
        if len(self._admitted) >= self.settings.max_connections:
            return peer.respond(HTTPStatus.SERVICE_UNAVAILABLE, "Too many connections.\n")
        if peer in self._strangers:
            del self._strangers[peer]
            self._admitted.add(peer)
        return None

    async def _handle(self, peer: ServerConnection) -> None:
        await self._attend(Connection(_FrameChannel(peer), self.hello))


class _FrameChannel:
    def __init__(self, peer: ServerConnection) -> None:
        self._peer = peer

    async def read(self) -> bytes | None:
        try:
            return await self._peer.recv(decode=False)
        except ConnectionClosed:
            return None

    async def write(self, bodies: Sequence[bytes]) -> None:
        try:
            for body in bodies:
                await self._peer.send(body, text=True)
        except ConnectionClosed as error:
            raise ConnectionResetError from error


def _normal(origin: str) -> str:
    return origin.strip().rstrip("/").lower()


def _offered_token(request: Request) -> bytes:
    token = ""
    for name in ",".join(request.headers.get_all("Sec-WebSocket-Protocol")).split(","):
        if name.strip().startswith(TOKEN_SUBPROTOCOL):
            token = name.strip().removeprefix(TOKEN_SUBPROTOCOL)
    for value in request.headers.get_all("Authorization"):
        scheme, _, credentials = value.partition(" ")
        if scheme.lower() == "bearer":
            token = credentials.strip()
    return token.encode(errors="replace")


def _select_subprotocol(_: ServerConnection, offered: Sequence[Subprotocol]) -> Subprotocol | None:
    return SUBPROTOCOL if SUBPROTOCOL in offered else None


def _load_token(path: Path) -> bytes:
    """The token is made once and then kept, so that clients outlast a restart."""
    try:
        with open(os.open(path, UPDATING, 0o600), "r+", encoding="utf-8-sig") as file:
            set_permissions(file.fileno(), 0o600)
            if not (token := file.read().strip()):
                token = secrets.token_urlsafe(32)
                os.lseek(file.fileno(), 0, os.SEEK_SET)
                os.write(file.fileno(), f"{token}\n".encode())
    except (OSError, ValueError) as error:
        raise AgentlsError("storage", f"Cannot use the token file {path}: {error}") from None
    if len(token) < MIN_TOKEN_CHARACTERS:
        raise AgentlsError(
            "bad_config", f"The token in {path} has fewer than {MIN_TOKEN_CHARACTERS} characters."
        )
    return token.encode()
