"""HTTP/1.1 to an endpoint that needs no proxy, on asyncio's streams and llhttp.

httpcore parses in Python and hands on one chunk at a time, which makes it a quarter of a short
turn's cost and most of a long reply's. This hands on all that has arrived.
"""

import asyncio
import re
import ssl
import time
from collections.abc import AsyncIterator, Mapping
from typing import cast

import httptools
import httpx2

CONNECT_SECONDS = 10
KEEPALIVE_SECONDS = 90
MAX_CONNECTIONS = 512
MAX_IDLE_CONNECTIONS = 32
MAX_HEAD_BYTES = 256 * 2**10
READ_BYTES = 64 * 2**10
READ_SECONDS = 0.003
"""The replies of one endpoint share one read in this time. When many stream at once, each comes
in larger pieces, and the event loop stays free to answer clients."""
BURST_SECONDS = 0.02

_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+: [ -~]*", re.ASCII)


class _Incoming:
    """One response, as the parser reports it."""

    def __init__(self) -> None:
        self.status = 0
        """Set once the head is whole."""
        self.headers: list[tuple[bytes, bytes]] = []
        self.body: list[bytes] = []
        self.ended = self.reusable = False
        self.parser = httptools.HttpResponseParser(self)

    @property
    def ends_with_connection(self) -> bool:
        names = {name.lower() for name, _ in self.headers}
        return bool(self.status) and names.isdisjoint((b"content-length", b"transfer-encoding"))

    def on_message_begin(self) -> None:
        if self.ended:
            raise ValueError("a response that nobody asked for")
        self.headers.clear()

    def on_header(self, name: bytes, value: bytes) -> None:
        if not self.status:  # Trailers are of no use.
            self.headers.append((name, value))

    def on_headers_complete(self) -> None:
        if (status := self.parser.get_status_code()) >= 200:  # Lower ones precede the real one.
            self.status = status

    def on_body(self, data: bytes) -> None:
        self.body.append(data)

    def on_message_complete(self) -> None:
        self.ended, self.reusable = bool(self.status), self.parser.should_keep_alive()


_Connection = tuple[asyncio.StreamReader, asyncio.StreamWriter]


class Direct:
    """The connections to one origin. It raises httpx's errors."""

    def __init__(self, origin: httpx2.URL, tls: ssl.SSLContext, stall_timeout: float) -> None:
        self.stall_timeout = stall_timeout
        self._origin = origin
        self._tls = tls if origin.scheme == "https" else None
        self._idle: list[tuple[float, _Connection]] = []
        self._room = asyncio.Semaphore(MAX_CONNECTIONS)
        self._queue_to_read = asyncio.Lock()
        self._next_read = 0.0

    async def send(
        self, method: str, url: httpx2.URL, headers: Mapping[str, str], content: bytes
    ) -> httpx2.Response:
        fields = {"host": url.netloc.decode(), **headers, "content-length": len(content)}
        lines = [f"{name}: {value}" for name, value in fields.items()]
        if not all(map(_HEADER.fullmatch, lines)):
            raise httpx2.LocalProtocolError("a header is malformed")
        head = "\r\n".join([f"{method} {url.raw_path.decode()} HTTP/1.1", *lines, "\r\n"])
        await self._room.acquire()
        try:
            connection = self._take_idle() or await self._connect()
        except BaseException:
            self._room.release()
            raise
        reply = _Reply(self, connection)
        try:
            connection[1].write(head.encode() + content)
            return await reply.response()
        except BaseException:
            await reply.aclose()
            raise

    async def take_turn_to_read(self, connection: _Connection) -> None:
        # Meanwhile the kernel gathers the chunks, so the event loop does not wake for each.
        transport = cast(asyncio.Transport, connection[1].transport)
        crowded = self._queue_to_read.locked()
        if pausing := crowded and not transport.is_closing() and transport.is_reading():
            transport.pause_reading()
        # One waits at a time. Were all to set timers, a stall would make them wake together.
        async with self._queue_to_read:
            now = time.monotonic()
            self._next_read = max(self._next_read, now - BURST_SECONDS) + READ_SECONDS
            await asyncio.sleep(max(self._next_read - now, 0))
        if pausing and not transport.is_closing():
            transport.resume_reading()

    def give_back(self, connection: _Connection, *, reusable: bool) -> None:
        self._room.release()
        if reusable and len(self._idle) < MAX_IDLE_CONNECTIONS:
            self._idle.append((time.monotonic() + KEEPALIVE_SECONDS, connection))
        else:
            connection[1].transport.abort()

    async def aclose(self) -> None:
        """Close the idle connections. A later request opens new ones."""
        while connection := self._take_idle():
            connection[1].transport.abort()

    def _take_idle(self) -> _Connection | None:
        while self._idle:
            expires, (reader, writer) = self._idle.pop()
            if time.monotonic() < expires and not (reader.at_eof() or writer.is_closing()):
                return reader, writer
            writer.transport.abort()
        return None

    async def _connect(self) -> _Connection:
        host, port = self._origin.raw_host.decode(), self._origin.port
        try:
            async with asyncio.timeout(CONNECT_SECONDS):
                return await asyncio.open_connection(
                    host,
                    port or (443 if self._tls else 80),
                    ssl=self._tls,
                    happy_eyeballs_delay=0.25,
                )
        except TimeoutError as error:
            raise httpx2.ConnectTimeout("timed out") from error
        except (OSError, UnicodeError) as error:
            raise httpx2.ConnectError(str(error)) from error


class _Reply(httpx2.AsyncByteStream):
    def __init__(self, pool: Direct, connection: _Connection) -> None:
        self._pool = pool
        self._connection: _Connection | None = connection
        self._incoming = _Incoming()

    async def response(self) -> httpx2.Response:
        incoming, size = self._incoming, 0
        while not incoming.status:
            if size > MAX_HEAD_BYTES:
                raise httpx2.RemoteProtocolError(f"headers of over {MAX_HEAD_BYTES >> 10} KiB")
            size += await self._read()
        return httpx2.Response(incoming.status, headers=incoming.headers, stream=self)

    async def __aiter__(self) -> AsyncIterator[bytes]:
        incoming = self._incoming
        while incoming.body or not incoming.ended:
            if incoming.body:
                data, incoming.body = b"".join(incoming.body), []
                yield data
            else:
                if self._connection:
                    await self._pool.take_turn_to_read(self._connection)
                await self._read()

    async def aclose(self) -> None:
        self._let_go(reusable=False)

    async def _read(self) -> int:
        incoming = self._incoming
        if not self._connection:
            raise httpx2.ReadError("the reply was closed")
        try:
            async with asyncio.timeout(self._pool.stall_timeout):
                data = await self._connection[0].read(READ_BYTES)
            incoming.parser.feed_data(data)
        except TimeoutError as error:
            raise httpx2.ReadTimeout("timed out") from error
        except OSError as error:
            raise httpx2.ReadError(str(error)) from error
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            if not incoming.ended:
                raise httpx2.RemoteProtocolError(f"the reply is not HTTP: {error}") from None
            incoming.reusable = False
        if not data:
            if not incoming.ends_with_connection:
                raise httpx2.RemoteProtocolError("the server hung up before its reply had ended")
            incoming.ended, incoming.reusable = True, False
        if incoming.ended:
            self._let_go(reusable=incoming.reusable)
        return len(data)

    def _let_go(self, *, reusable: bool) -> None:
        if self._connection:
            self._pool.give_back(self._connection, reusable=reusable)
            self._connection = None
            del self._incoming.parser  # They refer to each other.
