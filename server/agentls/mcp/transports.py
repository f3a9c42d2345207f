"""The three ways to reach a server, as the SDK's pairs of streams."""

import asyncio
import contextlib
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from subprocess import PIPE
from typing import Any

import anyio
import httpx2
from anyio.abc import ObjectReceiveStream, ObjectSendStream
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage
from mcp.types import jsonrpc_message_adapter

from agentls.mcp.launch import Launch, TokenStore
from agentls.mcp.oauth import user_auth
from agentls.system.network import open_network
from agentls.system.process import ProcessTree, spawn
from agentls_protocol import __version__

MAX_MESSAGE_BYTES = 16 * 2**20
MAX_STDERR_CHARS = 1000
EXIT_GRACE_SECONDS = 1
TOO_LARGE = f"it sent a message larger than {MAX_MESSAGE_BYTES >> 20} MiB"

log = logging.getLogger(__name__)


@dataclass
class Clues:
    """What a transport saw, for explaining a failure: the SDK reports only that it closed."""

    ended: asyncio.Event
    cause: str = ""
    stderr: str = ""
    http_status: int = 0


@asynccontextmanager
async def open_transport(
    kind: str, launch: Launch, clues: Clues, tokens: TokenStore
) -> AsyncIterator[Any]:
    if kind == "stdio":
        async with _stdio(launch, clues) as streams:
            yield streams
        return
    network = await asyncio.to_thread(open_network, launch.url, launch.env)
    client = httpx2.AsyncClient(
        transport=_Watched(network, clues, kind),
        headers={"user-agent": f"agentls/{__version__}", **launch.headers},
        timeout=httpx2.Timeout(launch.timeout, read=None),
        auth=user_auth(launch, tokens) if launch.can_log_in else None,
        trust_env=False,
    )
    if kind == "sse":
        async with sse_client(
            launch.url,
            httpx_client_factory=lambda headers=None, timeout=None, auth=None: client,
            max_sse_event_size=MAX_MESSAGE_BYTES,
        ) as streams:
            yield streams
    else:
        http = streamable_http_client(
            launch.url, http_client=client, max_sse_event_size=MAX_MESSAGE_BYTES
        )
        async with client, http as streams:
            yield streams


@asynccontextmanager
async def _stdio(launch: Launch, clues: Clues) -> AsyncIterator[Any]:
    """The SDK's own would outlive a killed daemon, and buffers a line of any length."""
    tree = await spawn(
        launch.argv, cwd=launch.cwd, env=launch.env, stdin=PIPE, limit=MAX_MESSAGE_BYTES
    )
    arrive, incoming = anyio.create_memory_object_stream[SessionMessage | Exception]()
    outgoing, depart = anyio.create_memory_object_stream[SessionMessage]()
    pumps = [_read(tree, arrive, clues), _write(tree, depart), _read_errors(tree, launch, clues)]
    tasks = [asyncio.create_task(pump) for pump in pumps]
    try:
        yield incoming, outgoing
    finally:
        try:
            assert tree.process.stdin
            tree.process.stdin.close()
            with contextlib.suppress(TimeoutError):
                status = await asyncio.wait_for(tree.wait(), EXIT_GRACE_SECONDS)
                if clues.ended.is_set() and not clues.cause:
                    clues.cause = f"it exited with status {status}"
        finally:
            for task in tasks:
                task.cancel()
            await tree.aclose()
            await asyncio.gather(*tasks, return_exceptions=True)
            incoming.close()
            outgoing.close()


async def _read(
    tree: ProcessTree, arrive: ObjectSendStream[SessionMessage | Exception], clues: Clues
) -> None:
    assert tree.process.stdout
    async with arrive:
        try:
            async for line in tree.process.stdout:
                text = line.decode("utf-8-sig", errors="replace")
                try:
                    message = jsonrpc_message_adapter.validate_json(text, by_name=False)
                except ValueError:
                    log.debug("An MCP server printed what is no message: %r", text[:200])
                    continue
                await arrive.send(SessionMessage(message))
        except ValueError:
            clues.cause = TOO_LARGE
        finally:
            clues.ended.set()


async def _write(tree: ProcessTree, depart: ObjectReceiveStream[SessionMessage]) -> None:
    assert tree.process.stdin
    async with depart:
        async for item in depart:
            text = item.message.model_dump_json(by_alias=True, exclude_unset=True)
            tree.process.stdin.write(text.encode() + b"\n")
            await tree.process.stdin.drain()


async def _read_errors(tree: ProcessTree, launch: Launch, clues: Clues) -> None:
    assert tree.process.stderr
    while data := await tree.process.stderr.read(2**16):
        text = data[-MAX_STDERR_CHARS:].decode(errors="replace")
        clues.stderr = (clues.stderr + text)[-MAX_STDERR_CHARS:]
        log.debug("The MCP server %s says %r", launch.argv[0], text)


class _Watched(httpx2.AsyncBaseTransport):
    def __init__(self, network: httpx2.AsyncHTTPTransport, clues: Clues, kind: str) -> None:
        self._network, self._clues, self._kind = network, clues, kind

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        # Compressed, a message could be far larger than the bytes that are counted.
        request.headers["accept-encoding"] = "identity"
        response = await self._network.handle_async_request(request)
        is_lifeline = self._kind == "sse" and request.method == "GET"
        if request.method == "POST" or is_lifeline:
            self._clues.http_status = response.status_code if response.is_error else 0
        is_stream = "text/event-stream" in response.headers.get("content-type", "")
        assert isinstance(response.stream, httpx2.AsyncByteStream)
        response.stream = _Body(response.stream, self._clues, is_stream, is_lifeline and is_stream)
        if response.status_code == 400 and "mcp-session-id" in request.headers and not is_stream:
            # The specification asks for 404 for an unknown session, but many servers say 400.
            body = await response.aread()
            status = 404 if b"session" in body.lower() else 400
            return httpx2.Response(status, headers=response.headers, content=body)
        return response

    async def aclose(self) -> None:
        await self._network.aclose()


class _Body(httpx2.AsyncByteStream):
    """The SDK bounds the events of a stream, but not a plain body."""

    def __init__(
        self, source: httpx2.AsyncByteStream, clues: Clues, is_stream: bool, is_lifeline: bool
    ) -> None:
        self._source, self._clues = source, clues
        self._is_stream, self._is_lifeline = is_stream, is_lifeline

    async def __aiter__(self) -> AsyncIterator[bytes]:
        size = 0
        try:
            async for chunk in self._source:
                size += len(chunk)
                if size > MAX_MESSAGE_BYTES and not self._is_stream:
                    self._clues.cause = TOO_LARGE
                    raise httpx2.ReadError(TOO_LARGE)
                yield chunk
        finally:
            if self._is_lifeline:
                self._clues.ended.set()

    async def aclose(self) -> None:
        await self._source.aclose()
