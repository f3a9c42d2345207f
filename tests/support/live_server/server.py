"""What the two protocols share: the script, finding speech, and the record of each connection."""

import array
import asyncio
import contextlib
import itertools
import json
import math
from collections import deque
from dataclasses import dataclass

from websockets.asyncio.server import serve
from websockets.exceptions import ConnectionClosed

from tests.support.rpc import PATIENCE

RATE = 24_000
PAUSE_SECONDS = 0.4
WINDOW_BYTES = 3200
LOUD = 1000
KEY = "test-key"


def tone(seconds, hertz=400, rate=RATE):
    period = [int(12_000 * math.sin(2 * math.pi * hertz * n / rate)) for n in range(rate // 10)]
    return array.array("h", period).tobytes() * round(seconds * 10)


@dataclass
class Say:
    text: str
    seconds: float = 0.1
    ends: bool = True
    """Otherwise the response lasts until it is interrupted."""


class Use:
    def __init__(self, tool, **arguments):
        self.tool, self.arguments = tool, arguments


class Session:
    """One connection. `history` has pairs of a kind and a text, as the provider holds them."""

    def __init__(self, server, socket):
        self.server, self.socket = server, socket
        self.instructions, self.tools, self.history = "", [], []
        self.audio_bytes, self.truncated_ms = 0, []
        self.speaking = self.responding = self.closed = False
        self._quiet = 0

    def texts(self, kind):
        return [text for other, text in self.history if other == kind]

    def drop(self):
        self.socket.transport.abort()

    async def send(self, message):
        await self.socket.send(json.dumps(message))

    async def hear(self, audio):
        self.audio_bytes += len(audio)
        if self.server.on_audio:
            self.server.on_audio(audio)
            return
        for start in range(0, len(audio), WINDOW_BYTES):
            await self._look_for_speech(audio[start : start + WINDOW_BYTES])

    async def _look_for_speech(self, audio):
        if max(array.array("h", audio), default=0) > LOUD:
            self._quiet, began, self.speaking = 0, not self.speaking, True
            if began:
                await self.speech_started()
        elif self.speaking:
            self._quiet += len(audio) / 2 / self.input_rate
            if self._quiet >= PAUSE_SECONDS:
                self.speaking = False
                self.history.append(("user", words := self.server.heard.popleft()))
                await self.speech_stopped(words)

    async def respond(self):
        step = self.server.script.popleft() if self.server.script else Say("(no script)")
        self.responding = True
        if isinstance(step, Use):
            await self.call(f"call_{next(self.server.serial)}", step)
            self.responding = False
            return
        step = Say(step) if isinstance(step, str) else step
        self.history.append(("assistant", step.text))
        await self.say(step.text)
        for _ in range(round(step.seconds * 10)):
            await self.send_audio(self.server.voice)
        if step.ends:
            await self.end_response(interrupted=False)


class LiveServer:
    def __init__(self, folder):
        self.folder = folder
        self.sessions = []
        self.serial = itertools.count(1)
        self.voice = tone(0.1, 1000)
        self.on_audio = None
        """Takes the audio in the place of the search for speech."""
        self._changed = asyncio.Event()
        self.play([])

    def play(self, script, heard=()):
        self.script, self.heard = deque(script), deque(heard)

    async def __aenter__(self):
        self._server = await serve(
            self._serve, "127.0.0.1", 0, max_size=None, compression=None, **self.options()
        )
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    async def __aexit__(self, *_):
        self._server.close()
        await self._server.wait_closed()

    async def until(self, condition):
        async with asyncio.timeout(PATIENCE):
            while not condition():
                self._changed.clear()
                await self._changed.wait()

    async def _serve(self, socket):
        session = self.session_type(self, socket)
        with contextlib.suppress(ConnectionClosed):
            await session.greet()
            self.sessions.append(session)
            self._changed.set()
            async for frame in socket:
                await session.receive(json.loads(frame))
                self._changed.set()
        session.closed = True
        self._changed.set()
