"""The model's audio on its way to the client, and how much of it the user has heard."""

import base64
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from agentls.models.live.speech import Speech
from agentls_protocol.talk import BYTES_PER_SECOND, MAX_CHUNK_BYTES
from agentls_protocol.wire import Json

CHARS_PER_SECOND = 15
"""Of ordinary speech. It stands in for the real pace until a response is complete."""
MAX_HELD_BYTES = 300 * BYTES_PER_SECOND
LONGEST_WORD = 20


@dataclass(eq=False)
class Playback:
    speech: Speech
    held: bytearray | None
    """Its audio, while a hook may still refuse or change it."""
    received: float = 0
    """In seconds of audio, as is `sent`."""
    sent: float = 0
    ends_at: float = 0
    cut: bool = False
    _heard: str = field(default="", init=False)

    @property
    def played(self) -> float:
        return max(self.sent - max(self.ends_at - time.monotonic(), 0), 0)

    @property
    def over(self) -> bool:
        return self.speech.ended and self.ends_at <= time.monotonic()

    def heard(self) -> str:
        """The words so far. Providers give no timings, so this goes by the share of the audio."""
        text = self.speech.text
        if self.cut or self.held is not None:
            return self._heard
        if self.over:
            self._heard = text
        elif self.received:
            end = int(len(text) * self.played / self.received)
            if not self.speech.ended:
                end = min(end, int(self.played * CHARS_PER_SECOND))
            space = text.rfind(" ", max(end - LONGEST_WORD, 0), end + 1)
            if space >= 0 or end > LONGEST_WORD:  # Some languages have no spaces.
                self._heard = max(self._heard, text[: end if space < 0 else space], key=len)
        return self._heard


class Speaker:
    def __init__(self, notify: Callable[[str, Json], None], agent_id: str, *, paced: bool) -> None:
        self._notify = notify
        self._agent_id = agent_id
        self._paced = paced
        self._ends_at = 0.0

    @property
    def playing(self) -> bool:
        return self._ends_at > time.monotonic()

    def play(self, playback: Playback, data: bytes) -> None:
        if playback.cut:
            return
        playback.received += len(data) / BYTES_PER_SECOND
        if playback.held is None:
            self._send(playback, data)
        elif len(playback.held) < MAX_HELD_BYTES:
            playback.held += data

    def release(self, playback: Playback) -> None:
        held, playback.held = playback.held, None
        if held and not playback.cut:
            self._send(playback, bytes(held))

    def silence(self, playbacks: list[Playback]) -> list[Playback]:
        """Stops all audio. Returns those that it cut short."""
        cut = [one for one in playbacks if not (one.cut or one.over)]
        for playback in cut:
            playback.heard()
            playback.sent, playback.ends_at, playback.cut = playback.played, 0, True
        if cut or self.playing:
            self._ends_at = 0
            self._notify("talk/silence", {"agentId": self._agent_id})
        return cut

    def _send(self, playback: Playback, data: bytes) -> None:
        seconds = len(data) / BYTES_PER_SECOND
        playback.sent += seconds
        if self._paced:
            self._ends_at = playback.ends_at = max(self._ends_at, time.monotonic()) + seconds
        for start in range(0, len(data), MAX_CHUNK_BYTES):
            encoded = base64.b64encode(data[start : start + MAX_CHUNK_BYTES]).decode()
            self._notify("talk/output", {"agentId": self._agent_id, "data": encoded})
