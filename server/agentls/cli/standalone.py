"""A daemon in this process, for one client. Its turns end with that client."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from agentls.cli.front_ends import FrontEnds
from agentls.cli.lifetime import run_and_exit, running_daemon
from agentls.config.locations import locate
from agentls.system import signals
from agentls.system.streams import Duplex, over_socket, over_stdio
from agentls.transport.channel import StreamChannel
from agentls.transport.connection import Connection
from agentls.transport.logs import logging_to_stderr
from agentls.transport.opening import read_hello
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json


def serve_standalone(hello: Json, source: int, sink: int) -> int:
    return run_and_exit(_serve_stdio(hello, source, sink))


@asynccontextmanager
async def serve_in_process(hello: Json, peer: socket.socket) -> AsyncIterator[None]:
    """Serve the other end of `peer` for as long as the block runs."""
    channel = StreamChannel(over_socket(peer))
    connection = Connection(channel, read_hello(hello), sole_client=True)

    async def serve(front_ends: FrontEnds) -> None:
        try:
            async with connection:
                await front_ends.serve("lsp", connection)
        finally:
            with suppress(OSError):
                peer.shutdown(socket.SHUT_RDWR)

    # A command reports problems itself; the log would only repeat them.
    with logging_to_stderr(default_level="error"):
        async with running_daemon(locate(hello["env"]), standalone=True) as daemon:
            serving = asyncio.create_task(serve(FrontEnds(daemon)))
            try:
                yield
            finally:
                connection.end()
                await serving


async def _serve_stdio(hello: Json, source: int, sink: int) -> int:
    with over_stdio(source, sink) as stream:
        return await _serve_stream(hello, stream)


async def _serve_stream(hello: Json, stream: Duplex) -> int:
    channel = StreamChannel(stream, lines=hello["protocol"] == "acp")
    connection = Connection(channel, read_hello(hello), sole_client=True)
    signalled: list[int] = []

    def interrupt(number: int) -> None:
        signalled.append(number)
        connection.end()

    signals.handle(signals.ENDING, interrupt)
    with logging_to_stderr(default_level="warning"):
        async with connection:
            status = await _serve(hello, connection)
    return 128 + signalled[0] if signalled else status


async def _serve(hello: Json, connection: Connection) -> int:
    try:
        async with running_daemon(locate(hello["env"]), standalone=True) as daemon:
            return await FrontEnds(daemon).serve(hello["protocol"], connection)
    except AgentlsError as error:
        # Editors show the reply to `initialize`, but seldom what a server prints.
        with suppress(ValueError, KeyError, TypeError):
            request = json.loads(await connection.receive() or b"")
            connection.send({"jsonrpc": "2.0", "id": request["id"], "error": error.to_reply()})
        raise
