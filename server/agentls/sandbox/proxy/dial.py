"""Opening a connection: to an address that was checked, or through the client's own proxy."""

import asyncio
import base64
import os
import socket
import ssl
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from ipaddress import ip_address
from typing import Self
from urllib.parse import unquote, urlsplit

from agentls.sandbox.proxy.addresses import Address, Target
from agentls.sandbox.proxy.http import Headers, read_head
from agentls.sandbox.proxy.sockets import CHUNK_BYTES, prepared, send
from agentls_protocol.errors import AgentlsError

CONNECT_SECONDS = 10
MAX_ADDRESSES = 4
LOOPBACK = (ip_address("127.0.0.1"), ip_address("::1"))


async def resolve(target: Target) -> list[Address]:
    if target.address:
        return [target.address]
    if target.reach == "loopback":
        return list(LOOPBACK)
    loop = asyncio.get_running_loop()
    found = await loop.getaddrinfo(target.name, target.port, type=socket.SOCK_STREAM)
    # IPv4 first: a broken route for IPv6 is common, and shows only as a long wait.
    return sorted(dict.fromkeys(ip_address(one[4][0]) for one in found), key=lambda a: a.version)


async def dial(addresses: Sequence[Address], port: int) -> socket.socket:
    """To the first that answers. Raises the first one's error."""
    errors = []
    for address in addresses[:MAX_ADDRESSES]:
        try:
            return await connect(socket.socket(family_of(address)), address, port)
        except OSError as error:
            errors.append(error)
    raise errors[0]


def family_of(address: Address) -> socket.AddressFamily:
    return socket.AF_INET if address.version == 4 else socket.AF_INET6


async def connect(fresh: socket.socket, address: Address, port: int) -> socket.socket:
    try:
        async with asyncio.timeout(CONNECT_SECONDS):
            await asyncio.get_running_loop().sock_connect(prepared(fresh), (str(address), port))
    except BaseException:
        fresh.close()
        raise
    return fresh


def describe(error: OSError) -> str:
    if isinstance(error, socket.gaierror):
        return "the name is not found"
    if isinstance(error, TimeoutError):
        return f"no answer in {CONNECT_SECONDS} seconds"
    known = error.errno and not isinstance(error, ssl.SSLError)
    return os.strerror(error.errno or 0) if known else str(error)


@dataclass(frozen=True, slots=True)
class Upstream:
    """The proxy that the client's variables name. It looks names up itself."""

    target: Target
    headers: Headers
    tls: ssl.SSLContext | None

    @classmethod
    def named(cls, env: Mapping[str, str], url: str) -> Self | None:
        """Blocking."""
        from agentls.system.network import proxy_for, tls_context

        if not (proxy := proxy_for(url, env)):
            return None
        try:
            parts = urlsplit(proxy)
            credentials, _, authority = parts.netloc.rpartition("@")
            target = Target.parse(authority, {"http": 80, "https": 443}[parts.scheme])
            tls = tls_context(proxy, env) if parts.scheme == "https" else None
        except (ValueError, KeyError):
            problem = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not an http:// or https:// URL"
            raise ConnectionError(problem) from None
        except AgentlsError as error:
            raise ConnectionError(error.message) from None
        login = [(b"Proxy-Authorization", basic(unquote(credentials)))] if credentials else []
        return cls(target, login, tls)

    @asynccontextmanager
    async def open(self) -> AsyncIterator[socket.socket]:
        async with AsyncExitStack() as held:
            link = held.enter_context(await dial(await resolve(self.target), self.target.port))
            if self.tls:
                link = await held.enter_async_context(_in_tls(link, self.tls, self.target.name))
            yield link

    async def tunnel(self, link: socket.socket, target: Target) -> bytes:
        """Returns what the target has already said."""
        lines = [f"CONNECT {target.authority} HTTP/1.1", f"Host: {target.authority}"]
        lines += [f"{name.decode()}: {value.decode()}" for name, value in self.headers]
        await send(link, "\r\n".join([*lines, "", ""]).encode())
        head, rest = await asyncio.wait_for(read_head(link), CONNECT_SECONDS)
        if not (status := head[9:12]).startswith(b"2"):
            raise ConnectionError(f"the user's proxy answered {status.decode(errors='replace')}")
        return rest


def basic(credentials: str) -> bytes:
    return b"Basic " + base64.b64encode(credentials.encode(errors="replace"))


@asynccontextmanager
async def _in_tls(
    link: socket.socket, tls: ssl.SSLContext, name: str
) -> AsyncIterator[socket.socket]:
    """A plain socket whose bytes travel over `link` in TLS, which asyncio has only for streams."""

    async def copy(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(OSError):
            while data := await reader.read(CHUNK_BYTES):
                writer.write(data)
                await writer.drain()
        writer.close()

    async with AsyncExitStack() as held:
        outer = await asyncio.open_connection(sock=link.dup(), ssl=tls, server_hostname=name)
        held.callback(outer[1].transport.abort)
        ours, theirs = socket.socketpair()
        held.enter_context(theirs).setblocking(False)
        inner = await asyncio.open_connection(sock=ours)
        held.callback(inner[1].transport.abort)
        for reader, writer in ((outer[0], inner[1]), (inner[0], outer[1])):
            held.callback(asyncio.create_task(copy(reader, writer)).cancel)
        yield theirs
