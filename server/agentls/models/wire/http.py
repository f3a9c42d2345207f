"""What stands between every SDK and httpx's transport.

The SDKs add keys and headers from `os.environ`, and cannot all be told not to. So they hold a
placeholder for a key, and their headers are replaced here with the endpoint's own.
"""

import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field

import httpx2

from agentls.models.endpoint import Endpoint
from agentls.models.errors import ProviderError
from agentls.models.wire.reading import MergedStream, Pace
from agentls.system.network import CONNECT_SECONDS, open_network
from agentls_protocol import __version__

PLACEHOLDER_KEY = "set-by-the-transport"

_STAND_IN = uuid.uuid4().hex
_KEPT_HEADERS = ("anthropic-version", "anthropic-beta")
_NOT_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)


@dataclass
class Exchange:
    """What went over the network for one attempt."""

    accepted: int = 0
    """Requests that were sent and not refused, so that the provider may bill them."""
    streams: list[httpx2.AsyncByteStream] = field(default_factory=list)
    encoded: bytes | None = None
    """JSON that takes the place of the stand-in, in the next request's body."""


_exchange: ContextVar[Exchange] = ContextVar("exchange")


@asynccontextmanager
async def recording(exchange: Exchange) -> AsyncIterator[None]:
    """Also hangs up on replies that are left unread, as Google's SDK leaves them after a cancel."""
    _exchange.set(exchange)
    try:
        yield
    finally:
        while exchange.streams:
            await exchange.streams.pop().aclose()


def past_the_sdk(encoded: bytes) -> str:
    """A stand-in to give an SDK, for a large value that it would walk and copy."""
    _exchange.get().encoded = encoded
    return _STAND_IN


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint, stall_timeout: float) -> None:
        self.authorize: Callable[[], Awaitable[Mapping[str, str]]] | None = None
        """Gives the headers of credentials that expire."""
        self.stall_timeout = stall_timeout
        self._origin = _origin(httpx2.URL(endpoint.url))
        self._headers = {
            "user-agent": f"agentls/{__version__}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "accept-encoding": "identity",
            **dict(endpoint.headers),
        }
        self._network = open_network(endpoint.url, dict(endpoint.network))
        self._timeout = httpx2.Timeout(stall_timeout, connect=CONNECT_SECONDS).as_dict()
        self._pace = Pace()

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if _origin(request.url) != self._origin:
            message = f"Refused to send a model request to another address, {request.url.host}."
            raise ProviderError("provider_error", message)
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        if (kind := request.headers.get("content-type", "")).startswith("multipart/"):
            kept["content-type"] = kind
        fresh = await self.authorize() if self.authorize else {}
        exchange = _exchange.get(None) or Exchange()
        content, encoded, exchange.encoded = await request.aread(), exchange.encoded, None
        if encoded:
            content = content.replace(f'"{_STAND_IN}"'.encode(), encoded, 1)
        ours = httpx2.Request(
            request.method,
            request.url,
            headers={**self._headers, **kept, **fresh},
            content=content,
            extensions={"timeout": self._timeout},
        )
        exchange.accepted += 1
        try:
            response = await self._network.handle_async_request(ours)
        except _NOT_SENT:
            exchange.accepted -= 1
            raise
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        if not response.is_success:
            exchange.accepted -= 1
        elif "content-encoding" not in response.headers:
            response.stream = MergedStream(response.stream, self._pace)
        exchange.streams.append(response.stream)
        return response

    async def aclose(self) -> None:
        """Close the connections. A later request opens new ones."""
        await self._network.aclose()


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port
