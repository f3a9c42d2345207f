"""One connection to a live model. It knows whose turn it is, and nothing of agents."""

import asyncio
import audioop
import time
from collections.abc import Sequence
from typing import Any

from pydantic_ai import messages as ai
from pydantic_ai.realtime import codec

from agentls.models.live.notice import closing_soon
from agentls.models.live.provider import Provider
from agentls.models.live.seed import words_of
from agentls.models.live.speech import INAUDIBLE, Listener, Speech
from agentls.models.types import Call, Message, Request
from agentls.system.text import whole_characters
from agentls_protocol.errors import AgentlsError
from agentls_protocol.talk import SAMPLE_RATE

SEND_SECONDS = 10
MAX_TRANSCRIPT_CHARS = 100_000
MAX_CALLS = 128


class Line:
    def __init__(self, provider: Provider, request: Request, listener: Listener) -> None:
        self.provider = provider
        self.failure: AgentlsError | None = None
        self.expiring = False
        """The provider has said that it will close the connection."""
        self.open_calls: set[str] = set()
        """Those whose results the provider waits for."""
        self.has_responded = False
        self.last_event = time.monotonic()
        self._listener = listener
        self._connection: codec.RealtimeConnection | None = None
        self._speech: Speech | None = None
        self._owed = self._asked = self._user_speaks = False
        self._untranscribed = 0
        self._words = ""
        self._resampling: Any = None
        self._settled = asyncio.Event()
        self._task = asyncio.create_task(self._run(request))

    @property
    def busy(self) -> bool:
        """Somebody speaks, or is about to."""
        return bool(self._owed or self._speech or self._user_speaks or self._words)

    @property
    def transcribing(self) -> bool:
        return bool(self._untranscribed or self._words)

    async def opened(self) -> None:
        await self._settled.wait()
        if self.failure:
            raise self.failure

    async def aclose(self) -> None:
        self.fail(self.provider.lost("the connection was closed."))
        await asyncio.wait([self._task])

    def fail(self, error: AgentlsError) -> None:
        if not self.failure:
            self.failure = error
            self._task.cancel()
            self._settled.set()
            self._listener.changed()

    async def send_audio(self, data: bytes) -> None:
        if (rate := self.provider.input_rate) != SAMPLE_RATE:
            data, self._resampling = audioop.ratecv(data, 2, 1, SAMPLE_RATE, rate, self._resampling)
        await self._send(ai.BinaryAudio(data, media_type="audio/pcm"))

    async def tell(self, words: str) -> None:
        """Without asking for a response."""
        await self._send(codec.TextContext(words))

    async def ask(self, messages: Sequence[Message]) -> None:
        """Send the user's messages and the results of calls, for one response to them all."""
        results, texts = list[codec.RealtimeInput](), list[str]()
        for message in messages:
            if message.role == "user":
                texts.append(words_of(message))
            elif (call_id := message.call_id or "") in self.open_calls:
                self.open_calls.remove(call_id)
                results.append(codec.ToolResult(call_id, output=words_of(message)))
            else:
                texts.append(
                    f"[Your call of {message.tool} has ended; do not repeat it. What follows is "
                    f"its result, not the user's words.]\n{words_of(message)}"
                )
        self._owed = self._asked = True
        self.last_event = time.monotonic()
        text = "\n\n".join(texts)
        if not text:
            await self._send(*results)
        elif results and self.provider.takes_commands:
            await self._send(codec.TextContext(text), *results)
        else:  # Gemini takes a text before the results as a reason to withdraw their calls.
            await self._send(*results, text)

    async def cut(self, speech: Speech, heard_seconds: float) -> None:
        """The user has heard no more of it than this."""
        if not self.provider.takes_commands:
            return
        if speech.item_id:
            heard_ms = int(heard_seconds * 1000)
            await self._send(codec.TruncateOutput(heard_ms, item_id=speech.item_id))
        if speech is self._speech and not self._user_speaks:  # Else it stops by itself.
            await self._send(codec.CancelResponse())

    async def _send(self, *inputs: codec.RealtimeInput) -> None:
        """A failure is left in `failure`."""
        if self.failure or not (connection := self._connection):
            return
        losses: tuple[type[Exception], ...] = (TimeoutError, *connection.transport_errors)
        try:
            async with asyncio.timeout(SEND_SECONDS):
                for one in inputs:
                    await connection.send(one)
        except losses as error:
            self.fail(self.provider.lost(f"the connection was lost. {error}"))

    async def _run(self, request: Request) -> None:
        closing_soon.set(self._expire)
        try:
            async with self.provider.connect(request) as self._connection:
                self._settled.set()
                async for event in self._connection:
                    if self.failure:
                        return
                    self.last_event = time.monotonic()
                    if isinstance(event, codec.AudioDelta):
                        speech = self._speaking()
                        speech.item_id = event.item_id
                        await self._listener.audio(speech, event.data)
                    else:
                        self._hear(event)
                        self._follow(event)
                        self._listener.changed()
            self.fail(self.provider.lost("the provider closed the connection."))
        except Exception as error:
            self.fail(self.provider.explained(error))

    def _expire(self) -> None:
        self.expiring = True
        self._listener.changed()

    def _hear(self, event: codec.RealtimeCodecEvent) -> None:
        """The user's side."""
        match event:
            case ai.RealtimeInputSpeechStartEvent():
                self._user_speaks = True
                self._listener.user_began()
            case ai.RealtimeInputSpeechEndEvent():
                self._user_speaks, self._owed, self._asked = False, True, False
                self._untranscribed += 1
            case ai.RealtimeResponseInterruptedEvent() if self._speech:
                self._listener.user_began()
            case ai.RealtimeInputTranscriptionErrorEvent():
                self._transcribed("")
            case codec.InputTranscript() if self.provider.tells_of_speech:
                if event.is_final:
                    self._transcribed(event.text)
            case codec.InputTranscript():
                if not self._speech and not self._words:
                    self._owed, self._asked = True, False
                    self._listener.user_began()
                self._words = (self._words + event.text)[:MAX_TRANSCRIPT_CHARS]

    def _follow(self, event: codec.RealtimeCodecEvent) -> None:
        """The model's side."""
        match event:
            case codec.OutputTranscript():
                speech = self._speaking()
                # OpenAI's last piece is the whole text, and Gemini's is one more piece.
                whole = event.is_final and self.provider.tells_of_speech
                if not (whole and speech.text):
                    text = speech.text + whole_characters(event.text)
                    speech.text = text[:MAX_TRANSCRIPT_CHARS]
            case codec.ToolCall():
                if len(calls := self._speaking().calls) >= MAX_CALLS:
                    raise self.provider.lost(f"a response made over {MAX_CALLS} calls.")
                calls.append(Call(event.tool_call_id, event.tool_name, event.args))
                self.open_calls.add(event.tool_call_id)
                if not event.response_usage_follows:
                    self._end_speech()
            case codec.ToolCallCancelled():
                self.open_calls -= set(event.tool_call_ids)
            case codec.SessionUsage():
                self._listener.used(self.provider.priced(event.usage))
                if event.response_scoped and self._speech and self._speech.calls:
                    self._end_speech()
            case codec.ResponseDone() if not event.more_expected:
                self._response_done(event)
            case ai.RealtimeSessionErrorEvent() if event.recoverable:
                self._listener.warn(self.provider.without_keys(event.message))
            case ai.RealtimeSessionErrorEvent():
                self.fail(self.provider.lost(event.message))
            case codec.InputRejected(refused="response"):
                self.fail(self.provider.lost("the provider refused to respond."))

    def _response_done(self, done: codec.ResponseDone) -> None:
        if done.finish_reason == "error":
            return self.fail(self.provider.lost(f"the response failed. {done.provider_details}"))
        # Gemini also ends, as interrupted, the response whose calls our own message withdrew.
        wordless = self._owed and (self.provider.tells_of_speech or not done.interrupted)
        if self._speech or wordless:
            self._speaking().refused = done.finish_reason == "content_filter"
            self._end_speech()
        if not done.interrupted:
            self._end_words()
        return None

    def _speaking(self) -> Speech:
        if not self._speech:
            self._speech = Speech(self._asked and not self._words)
            self._owed = self._asked = False
            self.has_responded = True
            self._end_words()  # Gemini marks the end of the user's words only by answering.
            self._listener.speech_began(self._speech)
        return self._speech

    def _end_speech(self) -> None:
        if self._speech:
            self._speech.ended, self._speech = True, None

    def _end_words(self) -> None:
        if words := self._words:
            self._words = ""
            self._transcribed(words)

    def _transcribed(self, words: str) -> None:
        self._untranscribed = max(self._untranscribed - 1, 0)
        self._listener.user_said(
            whole_characters(words[:MAX_TRANSCRIPT_CHARS]).strip() or INAUDIBLE
        )
