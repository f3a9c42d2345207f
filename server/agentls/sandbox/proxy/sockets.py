"""Accepting connections, and carrying bytes between two of them. All sockets are non-blocking."""

import asyncio
import socket
from collections.abc import Callable, Coroutine
from contextlib import suppress

from agentls.system.tasks import log_failure

CHUNK_BYTES = 2**18
MAX_CONNECTIONS = 256
ACCEPT_AGAIN_SECONDS = 0.1

Handler = Callable[[socket.socket], Coroutine[None, None, None]]


class Listener:
    """Owns a bound socket, and hands each connection to `accepted`, which then owns that."""

    def __init__(self, bound: socket.socket, accepted: Callable[[socket.socket], None]) -> None:
        bound.setblocking(False)
        bound.listen(socket.SOMAXCONN)
        self.port: int = bound.getsockname()[1]
        self._socket = bound
        self._accepted = accepted
        self._loop = asyncio.get_running_loop()
        self._listen()

    def close(self) -> None:
        if self._socket.fileno() >= 0:
            self._loop.remove_reader(self._socket)
            self._socket.close()

    def _listen(self) -> None:
        if self._socket.fileno() >= 0:
            self._loop.add_reader(self._socket, self._accept)

    def _accept(self) -> None:
        try:
            connection, _ = self._socket.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError:  # Out of descriptors: trying again at once would spin.
            self._loop.remove_reader(self._socket)
            self._loop.call_later(ACCEPT_AGAIN_SECONDS, self._listen)
            return
        self._accepted(prepared(connection))


class Connections:
    """Those that are being served. One past the limit is closed at once."""

    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()

    def serve(self, handler: Handler, connection: socket.socket) -> None:
        async def run() -> None:
            with suppress(OSError):
                await handler(connection)

        if len(self._tasks) >= MAX_CONNECTIONS:
            connection.close()
            return
        task = asyncio.create_task(run())
        self._tasks.add(task)
        for ended in (self._tasks.discard, lambda _: connection.close(), log_failure):
            task.add_done_callback(ended)

    async def drain(self, seconds: float) -> None:
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=seconds)

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()


def prepared(connection: socket.socket) -> socket.socket:
    connection.setblocking(False)
    with suppress(OSError):  # It may have been reset already.
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


async def receive(source: socket.socket) -> bytes:
    # A socket that is always ready would otherwise keep the event loop to itself.
    await asyncio.sleep(0)
    return await asyncio.get_running_loop().sock_recv(source, CHUNK_BYTES)


async def send(sink: socket.socket, data: bytes) -> None:
    await asyncio.get_running_loop().sock_sendall(sink, data)


async def carry(source: socket.socket, sink: socket.socket) -> None:
    """Until the source ends or either breaks. The sink is then told of the end."""
    with suppress(OSError):
        while data := await receive(source):
            await send(sink, data)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


async def splice(one: socket.socket, other: socket.socket) -> None:
    async with asyncio.TaskGroup() as both:
        both.create_task(carry(one, other))
        both.create_task(carry(other, one))
