"""The ports that a job listens on, opened on the machine's loopback for the user's browser."""

import sys

assert sys.platform == "linux"

import asyncio
import socket
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

from agentls.sandbox.linux import tcp_table
from agentls.sandbox.linux.loopback import Loopback
from agentls.sandbox.linux.tcp_table import Row
from agentls.sandbox.proxy.dial import connect, family_of
from agentls.sandbox.proxy.sockets import Connections, Listener, splice
from agentls.sandbox.sandbox import SandboxError

MAX_PORTS = 8
LOOK_SECONDS = 0.2
FIRST_OPEN_PORT = 1024


class Published:
    def __init__(self, loopback: Loopback, pid: int, told: Callable[[Mapping[int, int]], None]):
        self._loopback = loopback
        self._pid = pid
        self._told = told
        self._served: dict[int, Row] = {}
        self._listeners: dict[int, Listener] = {}
        self._connections = Connections()
        self._watching = asyncio.create_task(self._watch())

    @property
    def ports(self) -> dict[int, int]:
        """The job's port -> the machine's."""
        return {port: listener.port for port, listener in self._listeners.items()}

    def close(self) -> None:
        self._watching.cancel()
        self._connections.close()
        while self._listeners:
            self._listeners.popitem()[1].close()

    async def _watch(self) -> None:
        seen: list[Row] = []
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            rows = tcp_table.rows(self._loopback.diagnostics, tcp_table.LISTENING)
            if rows != seen:
                seen, own = rows, await asyncio.to_thread(tcp_table.sockets_of, self._pid)
                self._publish([row for row in rows if row.inode in own and row.loopbacks])

    def _publish(self, rows: list[Row]) -> None:
        before = self.ports
        lowest = sorted({row.port for row in rows})[:MAX_PORTS]
        self._served = {row.port: row for row in reversed(rows) if row.port in lowest}
        for port in before.keys() - self._served.keys():
            self._listeners.pop(port).close()
        for port in sorted(self._served.keys() - before.keys()):
            with suppress(OSError):
                accepted = partial(self._connections.serve, partial(self._relay, port))
                self._listeners[port] = Listener(_bind_like(port), accepted)
        if self.ports != before:
            self._told(self.ports)

    async def _relay(self, port: int, browser: socket.socket) -> None:
        if row := self._served.get(port):
            address = row.loopbacks[-1]
            with suppress(SandboxError):
                fresh = await self._loopback.new_socket(family_of(address))
                with await connect(fresh, address, port) as server:
                    await splice(browser, server)


def _bind_like(port: int) -> socket.socket:
    """The same number if it is free, since pages often name their own port."""
    if port >= FIRST_OPEN_PORT and all(row.port != port for row in tcp_table.machine_listeners()):
        with suppress(OSError):
            return socket.create_server(("127.0.0.1", port))
    return socket.create_server(("127.0.0.1", 0))
