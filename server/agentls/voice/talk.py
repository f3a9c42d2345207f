"""One live conversation, from first connection to end. Each exchange is an ordinary turn."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Protocol

from agentls.conversation.entry import Entry
from agentls.conversation.records import TurnRecord, new_id
from agentls.models.endpoint import Endpoint, find_endpoint
from agentls.models.errors import ProviderError
from agentls.models.live.names import live_name
from agentls.models.live.provider import Provider
from agentls.models.live.speech import INAUDIBLE
from agentls.models.model import Model
from agentls.models.names import ModelName
from agentls.models.pool import Models
from agentls.models.types import Message, Request
from agentls.supervisor.agent import Agent
from agentls.supervisor.steps import TurnSteps
from agentls.supervisor.supervisor import Supervisor
from agentls.turn.client import Client
from agentls.turn.ending import explained
from agentls.turn.hooking import has_hook
from agentls.turn.limits import check_limits
from agentls.turn.prompt.content import plain_prompt
from agentls.turn.prompt.preamble import new_preamble
from agentls.turn.prompt.sections import current_sections
from agentls.turn.step import Setup
from agentls.turn.turn import Turn
from agentls.voice.driver import Driver, LiveBackend
from agentls.voice.floor import Floor
from agentls.voice.speaker import Speaker
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.talk import BYTES_PER_SECOND, StartTalkParams, TalkEnded
from agentls_protocol.usage import Usage
from agentls_protocol.wire import ErrorInfo, Json

ANNOUNCE_AFTER_SECONDS = 1
"""An approval that a script answers at once is not worth a word."""
CLOSING_SILENCE = bytes(2 * BYTES_PER_SECOND)
"""Providers take a pause for the end of a remark, and a closed microphone sends none."""
NOTICE_SECONDS = 3
"""How long a provider may take to notice speech."""
REDIAL_DELAYS = (0, 0.5, 1, 2, 4, 8)
STEADY_SECONDS = 30
TICK_SECONDS = 0.25
_ANNOUNCEMENT = (
    "[This waits for the user's answer on screen: {title}\n"
    "Tell them so in one sentence. Make no call.]"
)


class Outlet(Protocol):
    def notify(self, method: str, params: Json) -> None: ...

    async def drained(self) -> None: ...


@dataclass(frozen=True)
class Services:
    supervisor: Supervisor
    steps_of: Callable[[Agent, Turn], TurnSteps]
    models: Models


class Talk:
    """While it is the agent's `live`, the agent's requests go to the live model."""

    def __init__(
        self,
        agent: Agent,
        client: Client,
        outlet: Outlet,
        wish: StartTalkParams,
        services: Services,
    ) -> None:
        self.client = client
        self.listening = False
        self.started: asyncio.Future[str] = asyncio.get_running_loop().create_future()
        """Gives the model's name once it is connected."""
        self.started.add_done_callback(asyncio.Future.exception)  # Its waiter may have left.
        self._agent = agent
        self._conversation = agent.conversation
        self._outlet = outlet
        self._services = services
        self._chosen = wish.model
        self._first_profile: str | None = None
        speaker = Speaker(outlet.notify, agent.id, paced=wish.paced)
        self._floor = Floor(speaker, outlet.drained, agent.conversation.warn)
        self._driver = Driver(agent.conversation, self._floor)
        self._providers: dict[tuple[ModelName, Endpoint], Provider] = {}
        self._model_name = ""
        self._steers: set[str] = set()
        self._unannounced: dict[str, tuple[float, str]] = {}
        self._failure: AgentlsError | None = None
        self._redials, self._dialled_at, self._heard_at = 0, 0.0, 0.0

    @property
    def over(self) -> bool:
        return self._driver.over

    # For turns

    def name(self, setup: Setup) -> ModelName:
        """After a transfer, the target's own choice outranks the one that the talk began with."""
        profile, settings = setup.profile, setup.config.settings
        self._first_profile = self._first_profile or profile.name
        chosen = self._chosen if profile.name == self._first_profile else None
        name = chosen or profile.live_model or self._chosen or settings.live_model
        return live_name(name or self._model_name, settings)

    async def model(self, setup: Setup) -> Model:
        provider = await self._provider(setup)
        backend = LiveBackend(self._driver, setup, provider)
        return Model(provider.name, backend, setup.config.settings.retries)

    # For the client

    async def hear(self, data: bytes) -> None:
        self._heard_at = time.monotonic()
        await self._floor.microphone.hear(data)

    async def switch_microphone(self, on: bool) -> None:
        if on == self.listening:
            return
        self.listening = on
        self._agent.changed()
        if on:
            self._floor.user_began()
        else:
            await self.hear(CLOSING_SILENCE)

    async def until_answered(self) -> None:
        floor = self._floor

        def answered() -> bool:
            busy = floor.line and not floor.line.failure and floor.line.busy
            waiting = floor.remarks or floor.playbacks or self._steers or self._agent.turn
            noticed = time.monotonic() > self._heard_at + NOTICE_SECONDS
            return noticed and not (busy or waiting or floor.speaker.playing)

        while not (self.over or answered()):
            await self._tick(answered)

    # For the supervisor

    def observe(self, agent: Agent, event: Json) -> None:
        """The events of the agent and its descendants."""
        match event["type"]:
            case "approval.requested" if event["kind"] != "deferred":
                due = time.monotonic() + ANNOUNCE_AFTER_SECONDS
                self._unannounced[event["approvalId"]] = due, event["title"]
            case "approval.resolved":
                self._unannounced.pop(event["approvalId"], None)
            case "request.ended" if agent is self._agent:
                self._driver.reply_stored()

    def turn_ended(self, result: TurnResult) -> None:
        error = result.error
        if result.status != "completed":
            self._driver.outdate()
        if error and error.kind != "denied" and not error.reason:
            self._failure = AgentlsError(error.kind, error.message)
        self._floor.changed()

    async def run(self) -> None:
        """Until it is cancelled or fails."""
        agent, error = self._agent, None
        try:
            async with agent.claimed():
                agent.live = self
                try:
                    async with self._driver.lock:
                        await self._dial()
                    self.started.set_result(self._model_name)
                    agent.changed()
                    await self._attend()
                finally:
                    await self._close()
        except Exception as failure:
            error = explained(failure)
        finally:
            if self.started.done():
                why = ErrorInfo(kind=error.kind, message=error.message) if error else None
                self._outlet.notify("talk/ended", TalkEnded(agent_id=agent.id, error=why).to_json())
            else:
                self.started.set_exception(error or AgentlsError("conflict", "It was stopped."))

    async def _attend(self) -> None:
        while True:
            if self._failure:
                raise self._failure
            if chore := self._next_chore():
                await chore()
            else:
                await self._tick(lambda: self._failure or self._next_chore())

    def _next_chore(self) -> Callable[[], Awaitable[None]] | None:
        floor, turn, line = self._floor, self._agent.turn, self._floor.line
        if floor.remarks:
            return self._deliver
        if self._steers and not turn:
            return self._take_back_steers
        if self._driver.lock.locked() or (turn and not turn.record.opened):
            return None
        if not line or line.failure:
            return self._redial
        if not turn and self._driver.outdated():
            return self._renew
        if not turn and floor.playbacks and not (line.busy or line.transcribing):
            return self._take_up_answer
        if line.busy or floor.speaker.playing:
            return None
        if line.expiring and not (floor.playbacks or line.transcribing):
            return self._renew
        due = any(at < time.monotonic() for at, _ in self._unannounced.values())
        return self._announce if due and turn and turn.prepared else None

    async def _tick(self, condition: Callable[[], object]) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(TICK_SECONDS):
                await self._floor.signal.until(condition)

    async def _deliver(self) -> None:
        """The remark stays on the floor until it is stored, or it would seem refused."""
        words = self._floor.remarks[0]
        if not self._agent.turn:
            try:
                await self._services.supervisor.start(self._agent, words, self.client)
                self._floor.remarks.popleft()
                return
            except AgentlsError as error:
                if error.kind != "agent_busy":
                    raise
        self._steers.add((await self._conversation.queue.add("steer", plain_prompt(words))).item_id)
        self._floor.remarks.popleft()

    async def _take_back_steers(self) -> None:
        """Those that missed their turn get one of their own."""
        queue, steers, self._steers = self._conversation.queue, self._steers, set()
        for item in queue.waiting():
            if item.item_id in steers:
                self._floor.remarks.append(item.text)
                await queue.remove(item.item_id)

    async def _take_up_answer(self) -> None:
        """The provider has answered something of which it gave no transcript."""
        self._floor.user_said(INAUDIBLE)

    async def _announce(self) -> None:
        turn, titles = self._agent.turn, [title for _, title in self._unannounced.values()]
        assert turn
        self._unannounced.clear()
        words = await turn.setup.mask.result(
            "", _ANNOUNCEMENT.format(title="; ".join(titles)[:500])
        )
        if (line := self._floor.line) and not (line.busy or self._driver.lock.locked()):
            await line.ask([Message("user", words)])

    async def _redial(self) -> None:
        line = self._floor.line
        if line and line.failure and not _is_transient(line.failure):
            raise line.failure
        if time.monotonic() > self._dialled_at + STEADY_SECONDS or (line and line.has_responded):
            self._redials = 0
        if line and line.failure and self._redials == len(REDIAL_DELAYS):
            raise line.failure
        await asyncio.sleep(REDIAL_DELAYS[min(self._redials, len(REDIAL_DELAYS) - 1)])
        self._redials += 1
        await self._renew()

    async def _renew(self) -> None:
        line = self._floor.line
        async with self._driver.lock:
            if self._floor.line is not line:
                return  # A request has done it.
            try:
                await self._dial()
            except AgentlsError as error:
                if not _is_transient(error):
                    raise

    async def _dial(self) -> None:
        """Between requests, so with a turn that is never stored: it only lends its setup."""
        conversation = self._conversation
        await self._floor.hang_up()
        await self._bill()
        record = TurnRecord(turn_id=new_id("turn"), base=conversation.progress.head)
        turn = Turn(conversation, record, self.client, self.client)
        steps = self._services.steps_of(self._agent, turn)
        provider = await self._provider(setup := await steps.setup())
        await check_limits(turn)
        kit = await steps.kit(provider.name.given)
        preamble = await new_preamble(kit, await current_sections(turn, kit))
        entries = self._screened(turn)
        messages = [entry.message for entry in entries]
        request = await setup.mask.request(Request(preamble.instructions, messages, preamble.tools))
        self._dialled_at = time.monotonic()
        await self._driver.dial(setup, provider, request, entries)

    def _screened(self, turn: Turn) -> list[Entry]:
        """The history, without a last prompt that a hook may yet refuse."""
        entries, running = list(self._conversation.history.entries), self._agent.turn
        if running and running.record.opened:
            return entries
        while entries and entries[-1].kind == "prompt" and has_hook(turn, "before_turn"):
            entries.pop()
        return entries

    async def _provider(self, setup: Setup) -> Provider:
        name = self.name(setup)
        key = (
            name,
            find_endpoint(name, await self._services.models.with_saved_keys(setup.hello.env)),
        )
        if key not in self._providers:
            built = await self._services.models.build(lambda: Provider(*key))
            self._providers.setdefault(key, built)
        self._model_name = name.given
        return self._providers[key]

    async def _bill(self) -> None:
        """What no reply has carried into the ledger."""
        if (usage := self._floor.take_usage()) != Usage():
            account = self._conversation.account
            await self._conversation.commit(account.count(self._model_name, usage))

    async def _close(self) -> None:
        """A reply is cut where it was heard. The rest of a turn goes to the text model."""
        floor = self._floor
        self._agent.live, self._driver.over = None, True
        floor.speaker.silence(floor.playbacks)
        floor.changed()
        self._agent.changed()
        if floor.line:
            await floor.line.aclose()
        async with self._driver.lock:
            await floor.hang_up()
        await self._bill()


def _is_transient(error: AgentlsError) -> bool:
    return isinstance(error, ProviderError) and error.transient
