"""The HTTP transport under every SDK.

The SDKs add keys and headers from `os.environ`, and cannot all be told not to. So they hold a
placeholder for a key, and this transport replaces their headers with the endpoint's own.
"""

import asyncio
import re
import ssl
import urllib.request
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from contextvars import ContextVar

import httpx2

from agentls.models.bulk import restore
from agentls.models.endpoint import Endpoint
from agentls.models.errors import ProviderError
from agentls.models.events import EventMerger
from agentls_protocol import __version__
from agentls_protocol.errors import AgentlsError

PLACEHOLDER_KEY = "set-by-the-transport"
CONNECT_SECONDS = 10
KEEPALIVE_SECONDS = 90
MAX_CONNECTIONS = 512
MAX_IDLE_CONNECTIONS = 32
MAX_REPLY_BYTES = 128 * 2**20
READ_AHEAD_BYTES = 256 * 2**10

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
        self._timeout = httpx2.Timeout(stall_timeout, connect=CONNECT_SECONDS).as_dict()
        self._network = open_network(endpoint.url, dict(endpoint.network))

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        if _origin(request.url) != self._origin:
            message = f"Refused to send a model request to another address, {request.url.host}."
            raise ProviderError("provider_error", message)
        kept = {name: request.headers[name] for name in _KEPT_HEADERS if name in request.headers}
        fresh = await self.authorize() if self.authorize else {}
        request = httpx2.Request(
            request.method,
            request.url,
            headers={**self._headers, **kept, **fresh},
            content=restore(request.content),
            extensions={"timeout": self._timeout},
        )
        response = await self._network.handle_async_request(request)
        if response.is_success and "content-encoding" not in response.headers:
            assert isinstance(response.stream, httpx2.AsyncByteStream)
            response.stream = _MergedStream(response.stream)
            _opened.get([]).append(response.stream)
        return response

    async def aclose(self) -> None:
        """Close the connections. A later request opens new ones."""
        await self._network.aclose()


class _MergedStream(httpx2.AsyncByteStream):
    """Hands on all that has arrived as one piece, with its deltas merged. It never waits for more.

    The body comes one HTTP chunk at a time, with no way to ask whether another is ready. A task
    that reads ahead gathers them, since it yields to us only when it needs the network.
    """

    def __init__(self, source: httpx2.AsyncByteStream) -> None:
        self._source = source
        self._arrived = bytearray()
        self._news = asyncio.Event()
        self._taken = asyncio.Event()
        self._failure: Exception | None = None
        self._merger = EventMerger()
        self._ended = False
        self._reader = asyncio.create_task(self._read_ahead())

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Goes on where it stopped: OpenAI's SDK starts again after `[DONE]` to drain the body."""
        ended = False
        while not ended:
            if not self._ended:
                await self._news.wait()
            self._news.clear()
            data, ended = bytes(self._arrived), self._ended
            self._arrived.clear()
            self._taken.set()
            if events := self._merger.feed(data, last=ended and not self._failure):
                yield events
        if self._failure:
            raise self._failure

    async def _read_ahead(self) -> None:
        total = 0
        try:
            async for chunk in self._source:
                total += len(chunk)
                if total > MAX_REPLY_BYTES:
                    message = f"The model's reply is larger than {MAX_REPLY_BYTES >> 20} MiB."
                    raise ProviderError("provider_error", message)
                self._arrived += chunk
                self._news.set()
                if len(self._arrived) > READ_AHEAD_BYTES:
                    self._taken.clear()
                    await self._taken.wait()
        except Exception as error:
            self._failure = error
        finally:
            self._ended = True
            self._news.set()

    async def aclose(self) -> None:
        if self._reader.cancel():
            await asyncio.wait([self._reader])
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
    except OSError as error:
        message = f"Cannot load the certificates in SSL_CERT_FILE or SSL_CERT_DIR: {error}."
    except ImportError:
        message = "A SOCKS proxy needs the package socksio."
    except (ValueError, httpx2.InvalidURL):
        message = "HTTPS_PROXY, HTTP_PROXY or ALL_PROXY is not the URL of a proxy."
    raise AgentlsError("bad_config", message)


def tls_context(url: str, env: Mapping[str, str]) -> ssl.SSLContext:
    if url.startswith("http:"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Never used; loading roots takes 30 ms.
    file, folder = env.get("SSL_CERT_FILE") or None, env.get("SSL_CERT_DIR") or None
    if file or folder:
        return ssl.create_default_context(cafile=file, capath=folder)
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
