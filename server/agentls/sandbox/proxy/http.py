"""The HTTP that a proxy speaks: a tunnel, or one plain request to a connection."""

import asyncio
import re
import socket
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from http import HTTPStatus
from typing import Self

import h11

from agentls.sandbox.proxy.addresses import Target
from agentls.sandbox.proxy.sockets import carry, receive, send

MAX_HEAD_BYTES = 2**16
HEAD_SECONDS = 30
LINGER_SECONDS = 1

Headers = Sequence[tuple[bytes, bytes]]
_OF_ONE_HOP = (b"connection", b"keep-alive", b"proxy-connection", b"proxy-authorization")
_URL = re.compile(r"http://([^/?#]*)(.*)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Request:
    client: socket.socket
    parser: h11.Connection
    head: h11.Request
    target: Target
    path: str | None
    """None for a tunnel."""

    @classmethod
    async def read(cls, client: socket.socket) -> Self:
        """Raises `ValueError` if it is no request to a proxy."""
        parser = h11.Connection(h11.SERVER, MAX_HEAD_BYTES)
        try:
            async with asyncio.timeout(HEAD_SECONDS):
                head = await _next_event(parser, client)
        except h11.RemoteProtocolError as error:
            raise ValueError(f"this is not HTTP: {error}") from None
        if not isinstance(head, h11.Request):
            raise ConnectionAbortedError
        if head.method == b"CONNECT":
            return cls(client, parser, head, Target.parse(head.target.decode()), None)
        if not (url := _URL.fullmatch(head.target.decode())):
            raise ValueError("a proxy takes CONNECT, or a whole http:// URL")
        path = "/" + url[2].removeprefix("/")
        return cls(client, parser, head, Target.parse(url[1].rpartition("@")[2], 80), path)

    @property
    def credentials(self) -> bytes:
        return dict(self.head.headers).get(b"proxy-authorization", b"")

    async def pass_on(self, server: socket.socket, for_proxy: Headers | None) -> None:
        """Only this request: a later one on the same connection might name another host."""
        host = self.target.authority.removesuffix(":80")
        kept = [h for h in self.head.headers.raw_items() if h[0].lower() not in _OF_ONE_HOP]
        kept = [header for header in kept if header[0].lower() != b"host"]
        if any(name.lower() == b"transfer-encoding" for name, _ in kept):
            # With both, the next hop might take part of the body for a further request.
            kept = [header for header in kept if header[0].lower() != b"content-length"]
        head = h11.Request(
            method=self.head.method,
            target=f"{'' if for_proxy is None else f'http://{host}'}{self.path}",
            headers=[
                (b"Host", host.encode()),
                *kept,
                (b"Connection", b"close"),
                *(for_proxy or ()),
            ],
        )
        async with asyncio.TaskGroup() as both:
            up = both.create_task(self._upload(head, server))
            down = both.create_task(self._download(server))
            await asyncio.wait([up, down], return_when=asyncio.FIRST_COMPLETED)
            await asyncio.wait([up], timeout=LINGER_SECONDS)
            up.cancel()
            down.cancel()

    async def _upload(self, head: h11.Request, server: socket.socket) -> None:
        """Returns once the client has gone."""
        writer, event = h11.Connection(h11.CLIENT), None
        with suppress(h11.ProtocolError):
            with suppress(OSError):  # A server may answer before it has read everything.
                await send(server, writer.send(head) or b"")
                while not isinstance(event, h11.EndOfMessage):
                    event = await _next_event(self.parser, self.client)
                    await send(server, writer.send(event) or b"")
            await _discard(self.client)

    async def _download(self, server: socket.socket) -> None:
        with suppress(OSError):
            head, rest = await read_head(server)
            while head[9:10] == b"1":  # Such as 100 Continue.
                await send(self.client, head + b"\r\n\r\n")
                head, rest = await read_head(server, rest)
            lines = head.split(b"\r\n")
            kept = [line for line in lines if line.partition(b":")[0].lower() not in _OF_ONE_HOP]
            await send(self.client, b"\r\n".join([*kept, b"Connection: close", b"", rest]))
            await carry(server, self.client)


async def read_head(source: socket.socket, data: bytes = b"") -> tuple[bytes, bytes]:
    """A response's head, and what came after it."""
    while b"\r\n\r\n" not in data:
        if len(data) > MAX_HEAD_BYTES or not (more := await receive(source)):
            raise ConnectionError("it gave no HTTP answer")
        data += more
    head, _, rest = data.partition(b"\r\n\r\n")
    return head, rest


async def answer(client: socket.socket, status: HTTPStatus, text: str) -> None:
    body = f"agentls: {text}\n".encode(errors="replace")
    head = [f"HTTP/1.1 {status.value} {status.phrase}", f"Content-Length: {len(body)}"]
    head += ["Content-Type: text/plain; charset=utf-8", "Connection: close"]
    if status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
        head.append('Proxy-Authenticate: Basic realm="agentls"')
    await send(client, "\r\n".join([*head, "", ""]).encode() + body)
    client.shutdown(socket.SHUT_WR)
    # To close with unread data would reset the connection, and the answer with it.
    await asyncio.wait_for(_discard(client), LINGER_SECONDS)


async def speaks_http(client: socket.socket) -> bool:
    """Takes what it has sent."""
    first = await asyncio.wait_for(receive(client), LINGER_SECONDS)
    return bool(re.match(rb"[A-Z]+ \S+ HTTP/1", first))


async def _discard(client: socket.socket) -> None:
    with suppress(OSError):
        while await receive(client):
            pass


async def _next_event(parser: h11.Connection, source: socket.socket) -> h11.Event:
    while not isinstance(event := parser.next_event(), h11.Event):
        parser.receive_data(await receive(source))
    return event
