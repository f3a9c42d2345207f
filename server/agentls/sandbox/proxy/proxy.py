"""One command's proxy. It connects only where it has leave, and never opens TLS."""

import asyncio
import hmac
import socket
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import AsyncExitStack, closing, contextmanager
from functools import partial
from http import HTTPStatus
from typing import Protocol

from agentls.sandbox.proxy import dial
from agentls.sandbox.proxy.addresses import Address, Target, reach_of
from agentls.sandbox.proxy.http import Request, answer, speaks_http
from agentls.sandbox.proxy.sockets import Connections, Listener, send, splice

_DIRECT = "localhost,127.0.0.1,::1,0.0.0.0"


class Refused(Exception):
    """The command may not connect there. It is sent the message."""


class Keeper(Protocol):
    async def permit(self, target: Target, behind: str | None = None) -> None:
        """Waits, or raises `Refused`. `behind` is the name that led to this address."""

    def failed(self, target: Target, why: str) -> None:
        """It had leave, but could not be reached."""


class Proxy:
    def __init__(
        self,
        keeper: Keeper,
        env: Mapping[str, str],
        resolve: Callable[[Target], Awaitable[list[Address]]] = dial.resolve,
    ) -> None:
        """`env` is the client's, which may name a further proxy and certificates."""
        self.connections = Connections()
        self.is_own: Callable[[socket.socket], Awaitable[bool]] | None = None
        """Set by a back end that can tell whether a connection is this command's."""
        self._keeper = keeper
        self._env = env
        self._resolve = resolve

    @contextmanager
    def serving(
        self, bound: socket.socket, env: Mapping[str, str], token: str | None = None
    ) -> Iterator[dict[str, str]]:
        """Listen on a socket of 127.0.0.1, and give `env` with the variables that lead there.

        A back end passes a `token` if other programs can reach that socket too.
        """
        login = token and f"agentls:{token}"
        accepted = partial(self.connections.serve, partial(self._serve, login))
        with closing(Listener(bound, accepted)) as listener:
            url = f"http://{f'{login}@' if login else ''}127.0.0.1:{listener.port}"
            ours = {"http_proxy": url, "https_proxy": url, "all_proxy": url, "no_proxy": _DIRECT}
            ours |= {name.upper(): value for name, value in ours.items()}
            # Such as npm_config_proxy: the command could not reach the one that they name.
            theirs = {k: v for k, v in env.items() if not _names_a_proxy(k, v)}
            yield {"NODE_USE_ENV_PROXY": "1"} | theirs | ours

    def forward(self, client: socket.socket, target: Target) -> None:
        """Take over a connection that was made straight to a port of the machine's loopback."""
        self.connections.serve(partial(self._forward, target), client)

    async def _forward(self, target: Target, client: socket.socket) -> None:
        try:
            await self._keeper.permit(target)
            server = await self._dial(target)
        except Refused as refusal:
            # Package managers try again for a minute after a reset, but not after a 403.
            if await speaks_http(client):
                await answer(client, HTTPStatus.FORBIDDEN, str(refusal))
        except OSError as error:
            self._keeper.failed(target, dial.describe(error))
        else:
            with server:
                await splice(client, server)

    async def _serve(self, login: str | None, client: socket.socket) -> None:
        try:
            request = await Request.read(client)
        except ValueError as error:
            await answer(client, HTTPStatus.BAD_REQUEST, str(error))
            return
        foreign = self.is_own and not await self.is_own(client)
        if foreign or (login and not hmac.compare_digest(request.credentials, dial.basic(login))):
            status = HTTPStatus.PROXY_AUTHENTICATION_REQUIRED
            await answer(client, status, "this proxy belongs to another command")
        else:
            await self._carry_out(request)

    async def _carry_out(self, request: Request) -> None:
        client, target, tunnel, early = request.client, request.target, request.path is None, b""
        async with AsyncExitStack() as held:
            try:
                # Before the look-up, which would itself carry the name out.
                await self._keeper.permit(target)
                if upstream := await self._upstream(target, "https" if tunnel else "http"):
                    server = await held.enter_async_context(upstream.open())
                    early = await upstream.tunnel(server, target) if tunnel else b""
                else:
                    server = held.enter_context(await self._dial(target))
            except Refused as refusal:
                await answer(client, HTTPStatus.FORBIDDEN, str(refusal))
                return
            except OSError as error:
                self._keeper.failed(target, why := dial.describe(error))
                await answer(client, HTTPStatus.BAD_GATEWAY, f"{target.host}: {why}")
                return
            if tunnel:
                await send(client, b"HTTP/1.1 200 Connection established\r\n\r\n" + early)
                await send(server, request.parser.trailing_data[0])
                await splice(client, server)
            else:
                await request.pass_on(server, upstream.headers if upstream else None)

    async def _upstream(self, target: Target, scheme: str) -> dial.Upstream | None:
        if target.reach == "loopback" or not any(_names_a_proxy(*v) for v in self._env.items()):
            return None
        url = f"{scheme}://{target.authority}"
        return await asyncio.to_thread(dial.Upstream.named, self._env, url)

    async def _dial(self, target: Target) -> socket.socket:
        """The name is looked up once, so the address that is checked is the one that is used."""
        addresses = await self._resolve(target)
        if target.reach == "public":
            public = [address for address in addresses if reach_of(address) == "public"]
            if not public:
                hosts = {address: Target(str(address), target.port) for address in addresses}
                await self._keeper.permit(first := hosts[addresses[0]], behind=target.name)
                addresses = [address for address in hosts if hosts[address].host == first.host]
            addresses = public or addresses
        return await dial.dial(addresses, target.port)


def _names_a_proxy(name: str, value: str) -> bool:
    """Not GOPROXY, which is a registry, nor an application's own API_PROXY."""
    tools = ("npm_config_", "yarn_", "pip_", "cargo_", "http_", "https_", "all_")
    return bool(value) and name.lower().startswith(tools) and name.lower().endswith("_proxy")
