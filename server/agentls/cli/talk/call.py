"""Sees one live conversation through: what goes in, what is heard, and the transcript."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress

from agentls.cli.session import Session, first_of
from agentls.cli.talk.devices import Devices
from agentls.cli.talk.keys import QUIT, Keys, stdin_lines
from agentls.cli.terminal.opening import open_keyboard
from agentls.cli.terminal.transcript import Transcript
from agentls.cli.turn.answering import Answering
from agentls_client import Agent, Talk
from agentls_protocol import events
from agentls_protocol.errors import AgentlsError
from agentls_protocol.talk import BYTES_PER_SECOND

PIECE_BYTES = BYTES_PER_SECOND // 10
CATCH_UP_SECONDS = 2
FAILED, REFUSED = 1, 3


class Call:
    def __init__(self, session: Session, agent: Agent, talk: Talk) -> None:
        self._session = session
        self._agent = agent
        self._talk = talk
        self._remote = session.args.remote
        keyboard = None if self._remote else open_keyboard(stdin_taken=session.args.text)
        self._keys = Keys(keyboard)
        self._transcript = Transcript(session.out, agent.id, text=True, whole=True)
        self._answering = Answering(session, agent.id, keyboard, self._transcript, self._keys)
        self._recording: asyncio.Task[None] | None = None
        self._trouble: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._seen = 0
        self._news = asyncio.Event()
        self._failed = False

    @property
    def status(self) -> int:
        return FAILED if self._failed else REFUSED if self._answering.refused else 0

    async def follow(self, after: int) -> None:
        """Shows the transcript, and asks for approvals. An editor does both by itself."""
        self._seen = after
        for approval in () if self._remote else await self._agent.approvals():
            self._answering.begin(approval)
        try:
            async for event in self._agent.events(after):
                if not self._remote:
                    self._show(event)
                if event.agent_id == self._agent.id:
                    self._seen = event.seq
                    self._news.set()
        finally:
            await self._answering.close()
            self._transcript.flush()

    async def converse(
        self, sending: Awaitable[None], play: Callable[[bytes | None], None] | None
    ) -> None:
        """Until the audio has ended, and the transcript has caught up."""

        async def send() -> None:
            await sending
            await self._talk.stop()
            await asyncio.Event().wait()

        async def listen() -> None:
            async for audio in self._talk:
                if play:
                    play(audio)

        try:
            await first_of(send(), listen())
        finally:
            with suppress(AgentlsError, TimeoutError):
                async with asyncio.timeout(CATCH_UP_SECONDS):
                    await self._catch_up()

    async def _catch_up(self) -> None:
        last = (await self._agent.info()).seq
        while self._seen < last:
            self._news.clear()
            await self._news.wait()

    async def send_lines(self) -> None:
        async for line in stdin_lines():
            await self._agent.wait()
            self._failed |= (await self._agent.prompt(line)).status != "completed"
        await self._talk.finish()

    async def send_recording(self, audio: bytes) -> None:
        """In real time, since providers find the pauses by the clock too."""
        began = time.monotonic()
        for start in range(0, len(audio), PIECE_BYTES):
            await asyncio.sleep(began + start / BYTES_PER_SECOND - time.monotonic())
            await self._talk.send(audio[start : start + PIECE_BYTES])
        await self._talk.finish()

    async def send_microphone(self, devices: Devices) -> None:
        control = self._obey_editor if self._remote else self._obey_keys
        try:
            await self._switch(devices, self._session.args.open_mic)
            await first_of(control(devices), self._trouble)
        finally:
            await self._stop_recording()

    async def _obey_keys(self, devices: Devices) -> None:
        async with self._keys.listening():
            while (key := await self._keys.pressed.get()) != QUIT:
                if key in " \r\n":
                    await self._switch(devices, not self._recording)

    async def _obey_editor(self, devices: Devices) -> None:
        async for line in stdin_lines():
            if line not in ("on", "off"):
                raise AgentlsError("invalid_params", "--remote takes the lines `on` and `off`.")
            await self._switch(devices, line == "on")

    async def _switch(self, devices: Devices, on: bool) -> None:
        """It is shown as on before the device opens, and as off only after that has closed."""
        await self._stop_recording()
        await self._talk.microphone(on)
        if self._remote:
            print("on" if on else "off", file=self._session.stdout, flush=True)
        elif not self._session.err.is_terminal:
            self._session.err.say(f"The microphone is {'on' if on else 'off'}.")
        elif on:
            hint = ("  Space: done speaking · q: end", "dim")
            self._session.err.set_footer([[("● Microphone on", "bold red"), hint]])
        else:
            self._session.err.set_footer([[("○ Microphone off  Space: speak · q: end", "dim")]])
        if on:
            self._recording = asyncio.create_task(self._record(devices))

    async def _record(self, devices: Devices) -> None:
        try:
            async with aclosing(devices.record()) as blocks:
                async for block in blocks:
                    await self._talk.send(block)
        except Exception as error:
            if not self._trouble.done():
                self._trouble.set_exception(error)

    async def _stop_recording(self) -> None:
        recording, self._recording = self._recording, None
        if recording:
            recording.cancel()
            await asyncio.wait([recording])

    def _show(self, event: events.Event) -> None:
        if isinstance(event, events.ApprovalRequested):
            self._transcript.flush()
            self._answering.begin(event)
        else:
            self._transcript.add(event)
        if isinstance(event, events.ApprovalResolved):
            self._answering.end(event.approval_id)
