"""Whole messages over a stream of bytes."""

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import Protocol

from agentls.system.streams import Duplex
from agentls_protocol.framing import FrameDecoder, LineDecoder, encode_frame, encode_line

READ_BYTES = 64 * 1024


class Channel(Protocol):
    async def read(self) -> bytes | None:
        """The next message, or None at the end. Raises `FramingError` or `OSError`."""

    async def write(self, bodies: Sequence[bytes]) -> None:
        """Returns once the peer has room for them. Raises `OSError`."""


class StreamChannel:
    def __init__(self, stream: Duplex, *, lines: bool = False) -> None:
        self._stream = stream
        self._decoder = LineDecoder() if lines else FrameDecoder()
        self._encode = encode_line if lines else encode_frame
        self._bodies: deque[bytes] = deque()

    async def read(self) -> bytes | None:
        while not self._bodies:
            self._decoder.feed(b"")  # Raises a fault that followed the last good message.
            if not (data := await self._stream.read(READ_BYTES)):
                return None
            self._bodies.extend(self._decoder.feed(data))
            if not self._bodies:
                await asyncio.sleep(0)  # A large message must not hold up the other clients.
        return self._bodies.popleft()

    async def write(self, bodies: Sequence[bytes]) -> None:
        await self._stream.write(b"".join(map(self._encode, bodies)))
