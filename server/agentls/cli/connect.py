"""Gives a command its LSP-framed streams, to the shared daemon or to one in this process."""

import asyncio
import socket
from argparse import Namespace
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentls.cli.flags import add_connection_flags, hello_from
from agentls_protocol.local import connect
from agentls_protocol.system.bridge import private_pair

__all__ = ["add_connection_flags", "open_streams"]

Streams = tuple[asyncio.StreamReader, asyncio.StreamWriter]


@asynccontextmanager
async def open_streams(args: Namespace) -> AsyncIterator[Streams]:
    hello = hello_from(args)
    if not args.standalone:
        async with _streams(await asyncio.to_thread(connect, hello)) as streams:
            yield streams
        return

    from agentls.cli.standalone import serve_in_process

    ours, theirs = private_pair()
    with ours, theirs:
        async with serve_in_process(hello, theirs), _streams(ours) as streams:
            yield streams


@asynccontextmanager
async def _streams(peer: socket.socket) -> AsyncIterator[Streams]:
    reader, writer = await asyncio.open_connection(sock=peer)
    try:
        yield reader, writer
    finally:
        writer.close()
