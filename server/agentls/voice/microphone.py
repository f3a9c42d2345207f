"""The user's audio on its way to the provider. It outlasts any one connection."""

from agentls.models.live.line import Line
from agentls_protocol.talk import BYTES_PER_SECOND

MAX_KEPT_BYTES = 30 * BYTES_PER_SECOND


class Microphone:
    def __init__(self) -> None:
        self._line: Line | None = None
        self._kept = bytearray()
        """What no transcript covers yet, for the next connection to hear again."""
        self._unsent = 0

    async def hear(self, data: bytes) -> None:
        self._kept += data
        del self._kept[:-MAX_KEPT_BYTES]
        if self._line and not self._line.failure:
            await self._line.send_audio(data)
        else:
            self._unsent += len(data)

    def transcribed(self) -> None:
        del self._kept[: max(len(self._kept) - self._unsent, 0)]

    async def connect(self, line: Line) -> None:
        self._line, self._unsent = None, len(self._kept)
        while unsent := min(self._unsent, len(self._kept)):
            piece = bytes(self._kept[-unsent:][:BYTES_PER_SECOND])
            self._unsent = unsent - len(piece)
            await line.send_audio(piece)
        self._line = line
