"""The ways to reach agentls. Calling a transport opens a new connection."""

import asyncio
import os
import ssl
import sys
from collections import deque
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from typing import TYPE_CHECKING, Literal, Protocol

from agentls_protocol.errors import AgentlsError
from agentls_protocol.framing import MAX_MESSAGE_BYTES, FrameDecoder, encode_frame
from agentls_protocol.local import connect, make_hello

if TYPE_CHECKING:
    from websockets.asyncio.client import ClientConnection

READ_BYTES = 256 * 1024
EXIT_SECONDS = 10.0


class Channel(Protocol):
    async def receive(self) -> bytes | None:
        """The next message, or None at the end."""

    async def send(self, body: bytes) -> None:
        """A lost connection shows in `receive`, not here."""


Transport = Callable[[], AbstractAsyncContextManager[Channel]]
Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


def daemon(
    *,
    env: Mapping[str, str] | None = None,
    model: str | None = None,
    sandbox: Literal["auto", "external"] | None = None,
    config: str | os.PathLike[str] | None = None,
) -> Transport:
    """The user's shared daemon, started on demand. `env` gives the agents their keys and PATH."""

    @asynccontextmanager
    async def open_socket() -> AsyncIterator[Streams]:
        hello = make_hello(
            os.environ if env is None else env,
            model=model,
            sandbox=sandbox,
            config_dir=None if config is None else os.fspath(config),
        )
        peer = await asyncio.to_thread(connect, hello)
        reader, writer = await asyncio.open_connection(sock=peer)
        try:
            yield reader, writer
        finally:
            writer.close()

    return streams(open_socket)


def stdio(
    command: Sequence[str] = (sys.executable, "-P", "-m", "agentls", "serve", "--standalone"),
    *,
    env: Mapping[str, str] | None = None,
) -> Transport:
    """A process of this client's own, which may also be `ssh HOST agentls serve`."""

    @asynccontextmanager
    async def spawn() -> AsyncIterator[Streams]:
        pipe = asyncio.subprocess.PIPE
        try:
            process = await asyncio.create_subprocess_exec(
                *command, env=env, stdin=pipe, stdout=pipe
            )
        except OSError as error:
            raise AgentlsError("disconnected", f"Cannot run {command[0]}: {error}") from error
        assert process.stdout and process.stdin
        try:
            yield process.stdout, process.stdin
        finally:
            process.stdin.close()
            try:
                await asyncio.wait_for(process.wait(), EXIT_SECONDS)
            except TimeoutError:
                process.kill()
                await process.wait()

    return streams(spawn)


def streams(opener: Callable[[], AbstractAsyncContextManager[Streams]]) -> Transport:
    """Any pair of asyncio streams that carries LSP frames."""

    @asynccontextmanager
    async def open_channel() -> AsyncIterator[Channel]:
        async with opener() as (reader, writer):
            yield _Framed(reader, writer)

    return open_channel


def websocket(url: str, token: str, *, tls: ssl.SSLContext | None = None) -> Transport:
    """A daemon's WebSocket. The client's roots are then paths on the daemon's machine."""

    @asynccontextmanager
    async def open_channel() -> AsyncIterator[Channel]:
        from websockets.asyncio.client import connect
        from websockets.exceptions import InvalidHandshake, InvalidStatus, InvalidURI

        try:
            socket = await connect(
                url,
                additional_headers={"Authorization": f"Bearer {token.strip()}"},
                max_size=MAX_MESSAGE_BYTES,
                proxy=None,
                ssl=tls or (ssl.create_default_context() if url.startswith("wss:") else None),
            )
        except InvalidURI as error:
            raise AgentlsError("invalid_params", str(error)) from error
        except (OSError, InvalidHandshake) as error:
            refused = isinstance(error, InvalidStatus) and error.response.status_code in (401, 403)
            kind = "denied" if refused else "disconnected"
            raise AgentlsError(kind, f"Cannot connect to {url}: {error}") from error
        async with socket:
            yield _WebSocket(socket)

    return open_channel


class _Framed:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader, self._writer = reader, writer
        self._decoder = FrameDecoder()
        self._bodies: deque[bytes] = deque()

    async def receive(self) -> bytes | None:
        while not self._bodies:
            try:
                data = await self._reader.read(READ_BYTES)
            except OSError:
                return None
            if not data:
                return None
            self._bodies.extend(self._decoder.feed(data))
        return self._bodies.popleft()

    async def send(self, body: bytes) -> None:
        with suppress(OSError):
            self._writer.write(encode_frame(body))
            await self._writer.drain()


class _WebSocket:
    def __init__(self, socket: "ClientConnection") -> None:
        from websockets.exceptions import ConnectionClosed

        self._socket, self._closed = socket, ConnectionClosed

    async def receive(self) -> bytes | None:
        with suppress(self._closed):
            return await self._socket.recv(decode=False)
        return None

    async def send(self, body: bytes) -> None:
        with suppress(self._closed):
            await self._socket.send(body, text=True)
