"""Answers the turn loop's requests from a live connection, and keeps that in step with the history.

The history is the truth. A connection that has lost touch with it, by a drop, a transfer, a rewind
or a hook's refusal, is replaced by one that is given the history anew.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from importlib.resources import files

from agentls.conversation.conversation import Conversation
from agentls.conversation.entry import Entry
from agentls.models.errors import ProviderError
from agentls.models.live.line import Line
from agentls.models.live.provider import Provider
from agentls.models.types import Message, Reply, Request, Sink
from agentls.turn.step import Setup
from agentls.voice.floor import Floor
from agentls.voice.speaker import Playback
from agentls_protocol.errors import AgentlsError
from agentls_protocol.extensions import HookEvent
from agentls_protocol.usage import Usage

CAPTION_SECONDS = 0.1
STALL_SECONDS = 60
_GO_ON = Message("user", "[Go on from here. Repeat no call that has its result.]")
_INSTRUCTIONS = files("agentls.voice").joinpath("instructions.md").read_text("utf-8").strip()


class Driver:
    def __init__(self, conversation: Conversation, floor: Floor) -> None:
        self.lock = asyncio.Lock()
        """Held through a request, and by whoever dials between two."""
        self.over = False
        self._conversation = conversation
        self._floor = floor
        self._known: set[int] = set()
        """The entries that the connection has."""
        self._revision = -1
        self._replied = False
        """The next reply in the history is the connection's own."""
        self._withheld: list[Playback] = []

    def outdate(self) -> None:
        self._revision = -1

    def outdated(self) -> bool:
        conversation, floor = self._conversation, self._floor
        entries = conversation.history.entries
        fresh = [entry for entry in entries if entry.id not in self._known]
        said = [*floor.remarks, *(one.text for one in conversation.queue.waiting())]
        said += [entry.message.text for entry in fresh]
        return (
            self._revision != conversation.revision
            or len(entries) - len(fresh) != len(self._known)
            or sum(entry.kind == "response" for entry in fresh) > self._replied
            or any(entry.kind == "summary" for entry in fresh)
            or any(words not in said for words in floor.overheard)
        )

    async def dial(
        self, setup: Setup, provider: Provider, request: Request, entries: Sequence[Entry]
    ) -> None:
        """`request` is masked, and has the messages of `entries`."""
        floor = self._floor
        await floor.hang_up()
        self._known, self._replied = {entry.id for entry in entries}, False
        self._revision = self._conversation.revision
        self._follow_hooks(setup)
        instructions = f"{request.instructions}\n\n{_INSTRUCTIONS}"
        await floor.dial(provider, replace(request, instructions=instructions))

    async def ask(self, setup: Setup, provider: Provider, request: Request, sink: Sink) -> Reply:
        entries, floor = list(self._conversation.history.entries), self._floor
        async with self.lock:
            self._follow_hooks(setup)
            try:
                playbacks = await self._exchange(setup, provider, request, entries, sink)
            except BaseException:
                floor.speaker.silence(floor.playbacks)
                self.outdate()
                sink.broke_off(floor.take_usage(1))
                raise
            finally:
                floor.changed()
            reply = self._reply(playbacks)
            if self.over and not reply.message.parts:
                sink.broke_off(reply.usage)
                raise AgentlsError("disconnected", "The live conversation has ended.")
            return reply

    def reply_stored(self) -> None:
        """What an `after_request` hook has left as it was may now be heard."""
        withheld, self._withheld = self._withheld, []
        if not withheld:
            return
        entries = self._conversation.history.entries
        stored = next(entry for entry in reversed(entries) if entry.kind == "response")
        if stored.message.text != _joined([one.speech.text for one in withheld]):
            self.outdate()
            return
        for playback in withheld:
            self._floor.speaker.release(playback)

    def _follow_hooks(self, setup: Setup) -> None:
        after = _hooked(setup, "after_request")
        before = _hooked(setup, "before_turn") or _hooked(setup, "before_request")
        self._floor.holds = lambda speech: after or (before and not speech.asked)

    async def _exchange(
        self, setup: Setup, provider: Provider, request: Request, entries: list[Entry], sink: Sink
    ) -> list[Playback]:
        floor, captions = self._floor, _Captions(self._floor, sink)
        if self.over:
            return []
        line, news = await self._in_step(setup, provider, request, entries)
        if not _hooked(setup, "after_request"):
            floor.holds = lambda _: False
            for playback in floor.playbacks:
                floor.speaker.release(playback)
        if not (news or line.has_responded or line.busy):
            news = [_GO_ON]
        earlier = 0
        if news:
            await self._until(line, lambda: not line.busy, captions.show)
            earlier = len(floor.playbacks)
            await line.ask(news)

        def taken() -> list[Playback]:
            """What follows an interruption answers the user's next remark."""
            cuts = (n + 1 for n, one in enumerate(floor.playbacks) if one.cut and n >= earlier)
            return floor.playbacks[: next(cuts, None)]

        def answered() -> bool:
            ours = taken()
            return (len(ours) > earlier or not line.busy) and all(one.over for one in ours)

        await self._until(line, answered, lambda: captions.show(taken()))
        await captions.show(ours := taken())
        if ours and ours[-1].speech.refused:
            message = f"{provider.name.given} refused to answer."
            raise ProviderError("provider_error", message, reason="refusal")
        self._follow_hooks(setup)
        return ours

    async def _in_step(
        self, setup: Setup, provider: Provider, request: Request, entries: list[Entry]
    ) -> tuple[Line, list[Message]]:
        """A connection that has the history, but for the messages that it is to answer."""
        floor, pairs = self._floor, list(zip(entries, request.messages, strict=True))
        line = floor.line
        usable = line and not line.failure and line.provider is provider and not self.outdated()
        if line and usable:
            news, updates = self._news(pairs)
            # A response that a hook holds back was made without what the hook has added.
            premature = news and any(one.held is not None for one in floor.playbacks)
            if not (premature or (news and line.expiring and not line.busy)):
                if updates and not (line.busy or line.open_calls):
                    await line.tell("\n\n".join(message.text for _, message in updates))
                    self._known.update(entry.id for entry, _ in updates)
                return line, news
        split = len(entries)
        while split and entries[split - 1].message.role == "user":
            split -= 1
        await self.dial(
            setup, provider, replace(request, messages=request.messages[:split]), entries
        )
        assert floor.line
        return floor.line, list(request.messages[split:])

    def _news(
        self, pairs: list[tuple[Entry, Message]]
    ) -> tuple[list[Message], list[tuple[Entry, Message]]]:
        """What needs an answer, and the changes to the instructions, which can wait for a pause."""
        news, updates, overheard = [], [], self._floor.overheard
        for entry, message in pairs:
            if entry.id in self._known:
                continue
            if "told" in entry.extra:
                updates.append((entry, message))
                continue
            self._known.add(entry.id)
            if entry.kind in ("prompt", "steer") and entry.message.text in overheard:
                overheard.remove(entry.message.text)
            elif entry.kind != "response":
                news.append(message)
        self._replied = False
        if not news:
            return news, updates
        self._known.update(entry.id for entry, _ in updates)
        return [*(message for _, message in updates), *news], []

    async def _until(
        self, line: Line, done: Callable[[], bool], meanwhile: Callable[[], Awaitable[None]]
    ) -> None:
        while not (self.over or done()):
            if line.busy and time.monotonic() - line.last_event > STALL_SECONDS:
                line.fail(line.provider.lost(f"nothing came for {STALL_SECONDS} seconds."))
            if line.failure and line.busy:  # Else all has come, and only has to be played.
                raise line.failure
            await meanwhile()
            with suppress(TimeoutError):
                async with asyncio.timeout(CAPTION_SECONDS):
                    await self._floor.signal.until(lambda: self.over or done())

    def _reply(self, playbacks: list[Playback]) -> Reply:
        floor = self._floor
        del floor.playbacks[: len(playbacks)]
        self._replied = True
        self._withheld = [one for one in playbacks if one.held is not None and not one.cut]
        text = _joined(
            [one.speech.text if one in self._withheld else one.heard() for one in playbacks]
        )
        # The model withdraws the calls that the user talks it out of.
        wanted = floor.line.open_calls if floor.line else ()
        calls = [call for one in playbacks for call in one.speech.calls if call.id in wanted]
        usage = floor.take_usage(len(playbacks))
        return Reply(Message("assistant", text, calls=calls), usage)


class _Captions:
    """Shows words as they are heard, so that an interruption has none to take back."""

    def __init__(self, floor: Floor, sink: Sink) -> None:
        self._floor = floor
        self._sink = sink
        self._shown = 0

    async def show(self, playbacks: list[Playback] | None = None) -> None:
        heard = []
        for playback in self._floor.playbacks if playbacks is None else playbacks:
            heard.append(playback.heard())
            if not (playback.cut or playback.over):
                break
        if fresh := _joined(heard)[self._shown :]:
            self._shown += len(fresh)
            if stored := self._sink.text(fresh):
                await stored


def _hooked(setup: Setup, event: HookEvent) -> bool:
    return any(hooks.wants(event) for hooks in setup.hooks)


def _joined(texts: list[str]) -> str:
    return "\n\n".join(filter(None, map(str.strip, texts)))


class LiveBackend:
    """For one step's `Model`."""

    context_window = None
    """The provider slides its own window, so the history is not compacted meanwhile."""

    def __init__(self, driver: Driver, setup: Setup, provider: Provider) -> None:
        self.has_price = provider.has_price
        self._driver, self._setup, self._provider = driver, setup, provider

    async def ask(self, request: Request, sink: Sink) -> Reply:
        return await self._driver.ask(self._setup, self._provider, request, sink)

    def estimate(self, request: Request) -> Usage:
        return Usage(requests=1)

    async def disconnect(self) -> None:
        """The connection belongs to the talk."""
