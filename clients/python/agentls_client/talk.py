"""A live conversation with an agent."""

import asyncio
import base64
from collections import deque
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Self

from agentls_client.caller import Caller
from agentls_protocol import methods, talk
from agentls_protocol.errors import AgentlsError
from agentls_protocol.talk import BYTES_PER_SECOND, MAX_CHUNK_BYTES

MAX_UNREAD_BYTES = 600 * BYTES_PER_SECOND
"""Past this, the oldest audio is dropped."""


class Talk:
    """Use as `async with agent.talk() as talk:`. Audio is mono 16-bit PCM at 24 kHz.

    Meanwhile the agent's prompts and steers go to the live model too, and its events are the
    transcript.
    """

    def __init__(self, client: Caller, params: talk.StartTalkParams) -> None:
        self.model = ""
        self.listening = False
        self._client = client
        self._params = params
        self._id = params.agent_id
        self._unread: deque[bytes | None] = deque()
        self._size = 0
        self._half_sample = b""
        self._news = asyncio.Event()
        self._over = asyncio.Event()
        self._failure: AgentlsError | None = None
        self._removers: list[Callable[[], None]] = []

    async def __aenter__(self) -> Self:
        on, lost = self._client.on, AgentlsError("disconnected", "The daemon was lost or stopped.")
        self._removers = [
            on(methods.TALK_OUTPUT, self._output),
            on(methods.TALK_SILENCE, self._silence),
            on(methods.TALK_ENDED, self._ended),
            on(methods.CONNECTION_RESTORED, lambda _: self._end(lost)),
            on(methods.CONNECTION_STOPPED, lambda _: self._end(lost)),
        ]
        try:
            self.model = (await self._client.call(methods.TALK_START, self._params)).model
        except BaseException:
            self._stop_listening()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        try:
            with suppress(AgentlsError):
                await self.stop()
        finally:
            self._stop_listening()
            self._end(None)

    async def microphone(self, on: bool) -> None:
        """Switching it on stops the agent's audio. Switching it off ends your remark."""
        self._check()
        params = talk.MicrophoneParams(agent_id=self._id, on=on)
        await self._client.call(methods.TALK_MICROPHONE, params)
        self.listening = on

    async def send(self, audio: bytes) -> None:
        """Any length. It switches the microphone on, if that is off."""
        self._check()
        if not self.listening:
            await self.microphone(True)
        audio = self._half_sample + audio
        whole = len(audio) - len(audio) % 2
        audio, self._half_sample = audio[:whole], audio[whole:]
        for start in range(0, whole, MAX_CHUNK_BYTES):
            data = base64.b64encode(audio[start : start + MAX_CHUNK_BYTES]).decode()
            await self._client.notify(
                methods.TALK_INPUT, talk.TalkInput(agent_id=self._id, data=data)
            )

    async def finish(self) -> None:
        """Switch the microphone off, wait until all is answered, and end the conversation."""
        if self.listening:
            await self.microphone(False)
        params = talk.StopTalkParams(agent_id=self._id, graceful=True)
        await self._client.call(methods.TALK_STOP, params)
        self._end(None)
        await self.ended()

    async def stop(self) -> None:
        """End the conversation now. Work that is under way goes on with the text model."""
        if not self._over.is_set():
            await self._client.call(methods.TALK_STOP, talk.StopTalkParams(agent_id=self._id))
            self._end(None)

    async def ended(self) -> None:
        """Wait for the end. Raises if a failure brought it."""
        await self._over.wait()
        if self._failure:
            raise self._failure

    async def __aiter__(self) -> AsyncIterator[bytes | None]:
        """The agent's audio, to the end. None means that it was interrupted: stop playing."""
        while self._unread or not self._over.is_set():
            if self._unread:
                yield self._take()
            else:
                self._news.clear()
                await self._news.wait()
        await self.ended()

    def _check(self) -> None:
        if self._over.is_set():
            raise self._failure or AgentlsError("conflict", "The live conversation has ended.")

    def _take(self) -> bytes | None:
        audio = self._unread.popleft()
        self._size -= len(audio or b"")
        return audio

    def _output(self, output: talk.TalkOutput) -> None:
        if output.agent_id == self._id:
            self._unread.append(audio := base64.b64decode(output.data))
            self._size += len(audio)
            while self._size > MAX_UNREAD_BYTES:
                self._take()
            self._news.set()

    def _silence(self, silenced: talk.TalkSilenced) -> None:
        if silenced.agent_id == self._id:
            while self._params.paced and self._unread:
                self._take()
            self._unread.append(None)
            self._news.set()

    def _ended(self, ended: talk.TalkEnded) -> None:
        if ended.agent_id == self._id:
            self._end(AgentlsError(ended.error.kind, ended.error.message) if ended.error else None)

    def _end(self, failure: AgentlsError | None) -> None:
        if not self._over.is_set():
            self._failure, self.listening = failure, False
            self._over.set()
            self._news.set()

    def _stop_listening(self) -> None:
        while self._removers:
            self._removers.pop()()
