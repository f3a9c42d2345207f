"""The HTTP transport under every SDK.

The SDKs add keys and headers from `os.environ`, and cannot all be told not to. So they hold a
placeholder for a key, and this transport replaces their headers with the endpoint's own.
"""

import re
import ssl
import sys
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar

import httpx2

from agentls.models.bulk import restore
from agentls.models.direct import (
    CONNECT_SECONDS,
    KEEPALIVE_SECONDS,
    MAX_CONNECTIONS,
    MAX_IDLE_CONNECTIONS,
    Direct,
)
from agentls.models.endpoint import Endpoint
from agentls.models.errors import ProviderError
from agentls.models.events import EventMerger
from agentls_protocol import __version__
from agentls_protocol.errors import AgentlsError

PLACEHOLDER_KEY = "set-by-the-transport"
MAX_REPLY_BYTES = 128 * 2**20

_KEPT_HEADERS = ("anthropic-version", "anthropic-beta")
_LOOPBACK = re.compile(r"localhost|127(\.\d+){3}|::1")
_opened: ContextVar[list[httpx2.AsyncByteStream]] = ContextVar("opened")


@asynccontextmanager
async def closing_replies() -> AsyncIterator[None]:
    """Hang up on replies that are left unread, as Google's SDK leaves them after a cancel."""
    streams: list[httpx2.AsyncByteStream] = []
    _opened.set(streams)
    try:
        yield
    finally:
        while streams:
            await streams.pop().aclose()


class Transport(httpx2.AsyncBaseTransport):
    def __init__(self, endpoint: Endpoint, stall_timeout: float) -> None:
        self.authorize: Callable[[], Awaitable[Mapping[str, str]]] | None = None
        """Gives the headers of credentials that expire."""
        self._origin = _origin(httpx2.URL(endpoint.url))
        self._headers = {
            "user-agent": f"agentls/{__version__}",
            "content-type": "application/json",
            "accept": "application/json, text/event-stream",
            "accept-encoding": "identity",
            **dict(endpoint.headers),
        }
        network, url = dict(endpoint.network), endpoint.url
        self._network: Direct | _Proxied
        if proxy_for(url, network):
            self._network = _Proxied(open_network(url, network), stall_timeout)
        else:
            self._network = Direct(httpx2.URL(url), tls_context(url, network), stall_timeout)

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        return await self.send(request.method, request.url, restore(request.content), kept)

    async def send(
        self, method: str, url: httpx2.URL, content: bytes, headers: Mapping[str, str]
    ) -> httpx2.Response:
        if _origin(url) != self._origin:
            message = f"Refused to send a model request to another address, {url.host}."
            raise ProviderError("provider_error", message)
        fresh = await self.authorize() if self.authorize else {}
        response = await self._network.send(
            method, url, {**self._headers, **headers, **fresh}, content
        )
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        _opened.get([]).append(response.stream)
        if response.is_success and "content-encoding" not in response.headers:
            response.stream = _MergedStream(response.stream)
        return response

    async def aclose(self) -> None:
        """Close the connections. A later request opens new ones."""
        await self._network.aclose()


class _Proxied:
    def __init__(self, network: httpx2.AsyncHTTPTransport, stall_timeout: float) -> None:
        self.aclose = network.aclose
        self._network = network
        self._timeout = httpx2.Timeout(stall_timeout, connect=CONNECT_SECONDS).as_dict()

    async def send(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], content: bytes
    ) -> httpx2.Response:
        extensions = {"timeout": self._timeout}
        request = httpx2.Request(
            method, url, headers=headers, content=content, extensions=extensions
        )
        return await self._network.handle_async_request(request)


class _MergedStream(httpx2.AsyncByteStream):
    """Hands on each piece of a body with its deltas merged. It never waits for more."""

    def __init__(self, source: httpx2.AsyncByteStream) -> None:
        self._source = source
        self._pieces = aiter(source)
        self._merger = EventMerger()
        self._total = 0

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Goes on where it stopped: OpenAI's SDK starts again after `[DONE]` to drain the body."""
        async for piece in self._pieces:
            self._total += len(piece)
            if self._total > MAX_REPLY_BYTES:
                message = f"The model's reply is larger than {MAX_REPLY_BYTES >> 20} MiB."
                raise ProviderError("provider_error", message)
            if events := self._merger.feed(piece):
                yield events
        if events := self._merger.feed(b"", last=True):
            yield events

    async def aclose(self) -> None:
        await self._source.aclose()


def _origin(url: httpx2.URL) -> tuple[str, str, int | None]:
    return url.scheme, url.host, url.port


def open_network(url: str, env: Mapping[str, str]) -> httpx2.AsyncHTTPTransport:
    """Connections to `url`, with the proxy and the certificates that `env` names."""
    limits = httpx2.Limits(
        max_connections=MAX_CONNECTIONS,
        max_keepalive_connections=MAX_IDLE_CONNECTIONS,
        keepalive_expiry=KEEPALIVE_SECONDS,
    )
    try:
        return httpx2.AsyncHTTPTransport(
            verify=tls_context(url, env), proxy=proxy_for(url, env), limits=limits, trust_env=False
        )
    except ImportError:
        message = "A SOCKS proxy needs the package socksio."
    except (ValueError, httpx2.InvalidURL):
        message = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not the URL of a proxy."
    raise AgentlsError("bad_config", message)


def tls_context(url: str, env: Mapping[str, str]) -> ssl.SSLContext:
    if url.startswith("http:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used; loading roots takes 30 ms.
    file, folder = env.get("SSL_CERT_FILE") or None, env.get("SSL_CERT_DIR") or None
    # On Linux, httpx's context would load the same roots again for each connection.
    if file or folder or (sys.platform == "linux" and ssl.get_default_verify_paths().cafile):
        try:
            return ssl.create_default_context(cafile=file, capath=folder)
        except OSError as error:
            message = f"Cannot load the certificates in SSL_CERT_FILE or SSL_CERT_DIR: {error}."
            raise AgentlsError("bad_config", message) from None
    return httpx2.create_ssl_context(trust_env=False)


def proxy_for(url: str, env: Mapping[str, str]) -> str | None:
    def read(kind: str) -> str:
        return (env.get(f"{kind}_proxy") or env.get(f"{kind.upper()}_PROXY") or "").strip()

    target = httpx2.URL(url)
    proxy = read(target.scheme) or read("all")
    # Documented behaviour of urllib, though its type stubs leave the function out.
    bypass = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    if not proxy or _LOOPBACK.fullmatch(target.host):
        return None
    if bypass(target.netloc.decode(), {"no": read("no")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
