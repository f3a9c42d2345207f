"""Loads the front end of a protocol when its first client comes."""

import asyncio
import gc
import importlib
import linecache
from collections.abc import Awaitable, Callable

from agentls.cli.collector import paused_collector
from agentls.daemon.daemon import Daemon
from agentls.transport.connection import Connection

FrontEnd = Callable[[Daemon, Connection], Awaitable[int]]


class FrontEnds:
    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._loaded: dict[str, FrontEnd] = {}
        self._loading = asyncio.Lock()

    async def serve(self, protocol: str, connection: Connection) -> int:
        """Serve a client until it leaves. Returns the exit status that it asked for."""
        if protocol not in self._loaded:
            async with self._loading:
                if protocol not in self._loaded:
                    self._loaded[protocol] = await asyncio.to_thread(_load, protocol)
        return await self._loaded[protocol](self._daemon, connection)


def _load(protocol: str) -> FrontEnd:
    with paused_collector():
        module = importlib.import_module(f"agentls.{protocol}.server")
        # attrs makes each of lsprotocol's classes twice and keeps their source: 11 MiB in all.
        linecache.clearcache()
        gc.collect()
    front_end: FrontEnd = getattr(module, f"serve_{protocol}")
    return front_end
