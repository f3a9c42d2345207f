"""Who has said what on the current connection, until the history has it."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable

from agentls.models.live.line import Line
from agentls.models.live.provider import Provider
from agentls.models.live.speech import Speech
from agentls.models.types import Request
from agentls.system.tasks import log_failure
from agentls.system.waking import Signal
from agentls.voice.microphone import Microphone
from agentls.voice.speaker import Playback, Speaker
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage

MAX_WAITING = 100
"""Of the user's remarks, and of the model's responses, that no turn has taken."""


class Floor:
    """The `Listener` of each `Line` in turn."""

    def __init__(
        self,
        speaker: Speaker,
        drained: Callable[[], Awaitable[None]],
        warn: Callable[[str], None],
    ) -> None:
        self.speaker = speaker
        self.microphone = Microphone()
        self.signal = Signal()
        self.line: Line | None = None
        self.remarks: deque[str] = deque()
        """What the user said, until it is a prompt or a steer."""
        self.overheard: list[str] = []
        """The remarks that this connection has heard itself, until a request has them."""
        self.playbacks: list[Playback] = []
        """Until a reply has them."""
        self.holds: Callable[[Speech], bool] = lambda _: True
        self.unbilled = Usage()
        self._drained = drained
        self._warn = warn
        self._cutting: set[asyncio.Task[None]] = set()

    async def dial(self, provider: Provider, request: Request) -> None:
        self.line = line = Line(provider, request, self)
        await line.opened()
        await self.microphone.connect(line)

    async def hang_up(self) -> None:
        """Responses that no reply has taken are void, and so are their calls."""
        if self.line:
            await self.line.aclose()
        if self.playbacks:
            self.speaker.silence(self.playbacks)
        self.line, self.playbacks, self.overheard = None, [], []

    def take_usage(self, requests: int = 0) -> Usage:
        usage, self.unbilled = self.unbilled, Usage()
        return usage.model_copy(update={"requests": requests})

    def user_began(self) -> None:
        for playback in self.speaker.silence(self.playbacks):
            if self.line:
                task = asyncio.create_task(self.line.cut(playback.speech, playback.played))
                self._cutting.add(task)
                task.add_done_callback(self._cutting.discard)
                task.add_done_callback(log_failure)
        self.changed()

    def user_said(self, words: str) -> None:
        _check_room(len(self.overheard))
        self.microphone.transcribed()
        self.remarks.append(words)
        self.overheard.append(words)
        self.changed()

    def speech_began(self, speech: Speech) -> None:
        _check_room(len(self.playbacks))
        self.playbacks.append(Playback(speech, bytearray() if self.holds(speech) else None))
        self.changed()

    async def audio(self, speech: Speech, data: bytes) -> None:
        if self.playbacks and self.playbacks[-1].speech is speech:
            self.speaker.play(self.playbacks[-1], data)
            await self._drained()

    def used(self, usage: Usage) -> None:
        self.unbilled += usage

    def warn(self, message: str) -> None:
        self._warn(f"The live model reports: {message}")

    def changed(self) -> None:
        self.signal.stir()


def _check_room(waiting: int) -> None:
    if waiting >= MAX_WAITING:
        message = f"{MAX_WAITING} remarks or answers wait for the turn, which is the limit."
        raise AgentlsError("limit", message)
