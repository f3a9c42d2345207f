"""Whole messages over file descriptors of any kind: pipes, sockets, terminals or files."""

import asyncio
import os
from collections import deque
from collections.abc import Callable, Sequence
from typing import Protocol

from agentls_protocol.framing import FrameDecoder, LineDecoder, encode_frame, encode_line

READ_BYTES = 64 * 1024


class Channel(Protocol):
    async def read(self) -> bytes | None:
        """The next message, or None at the end. Raises `FramingError` or `OSError`."""

    async def write(self, bodies: Sequence[bytes]) -> None:
        """Returns once the peer has room for them. Raises `OSError`."""


class StreamChannel:
    """Borrows two descriptors, which may be the same one."""

    def __init__(self, source: int, sink: int, *, lines: bool = False) -> None:
        self._source, self._sink = source, sink
        self._decoder = LineDecoder() if lines else FrameDecoder()
        self._encode = encode_line if lines else encode_frame
        self._bodies: deque[bytes] = deque()
        self._loop = asyncio.get_running_loop()
        os.set_blocking(source, False)
        os.set_blocking(sink, False)

    async def read(self) -> bytes | None:
        while not self._bodies:
            self._decoder.feed(b"")  # Raises a fault that followed the last good message.
            try:
                data = os.read(self._source, READ_BYTES)
            except BlockingIOError:
                await self._ready(self._source, self._loop.add_reader, self._loop.remove_reader)
                continue
            if not data:
                return None
            self._bodies.extend(self._decoder.feed(data))
            if not self._bodies:
                await asyncio.sleep(0)  # A large message must not hold up the other clients.
        return self._bodies.popleft()

    async def write(self, bodies: Sequence[bytes]) -> None:
        rest = memoryview(b"".join(map(self._encode, bodies)))
        while rest:
            try:
                rest = rest[os.write(self._sink, rest) :]
            except BlockingIOError:
                await self._ready(self._sink, self._loop.add_writer, self._loop.remove_writer)

    async def _ready(
        self,
        descriptor: int,
        watch: Callable[[int, Callable[[], None]], None],
        unwatch: Callable[[int], object],
    ) -> None:
        ready = asyncio.Event()
        watch(descriptor, ready.set)
        try:
            await ready.wait()
        finally:
            unwatch(descriptor)
