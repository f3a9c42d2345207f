"""Reads a reply ahead of its SDK, and hands on all that has arrived as few events."""

import asyncio
import time
from collections.abc import AsyncIterator

import httpx2

from agentls.models.errors import ProviderError
from agentls.models.wire.events import EventMerger

MAX_REPLY_BYTES = 128 * 2**20
MAX_AHEAD_BYTES = 256 * 2**10
ROUND_SECONDS = 0.1
MIN_TURN_SECONDS = 0.001
MAX_TURN_SECONDS = 0.003
BURST_SECONDS = 0.02


class Pace:
    """The replies of one endpoint take turns, all within `ROUND_SECONDS` if the bounds allow.

    When many stream at once, each then comes in larger pieces, and the event loop stays free to
    answer clients.
    """

    def __init__(self) -> None:
        self._queue = asyncio.Lock()
        self._waiting = 0
        self._next_turn = 0.0

    async def turn(self) -> None:
        self._waiting += 1
        try:
            # One waits at a time. Were all to set timers, a stall would make them wake together.
            async with self._queue:
                now = time.monotonic()
                share = min(max(ROUND_SECONDS / self._waiting, MIN_TURN_SECONDS), MAX_TURN_SECONDS)
                self._next_turn = max(self._next_turn, now - BURST_SECONDS) + share
                if self._next_turn > now:
                    await asyncio.sleep(self._next_turn - now)
        finally:
            self._waiting -= 1


class MergedStream(httpx2.AsyncByteStream):
    """httpx yields one chunk at a time, so a task of its own gathers the chunks of each read."""

    def __init__(self, source: httpx2.AsyncByteStream, pace: Pace) -> None:
        self._source = source
        self._pace = pace
        self._merger = EventMerger()
        self._ahead = bytearray()
        self._total = 0
        self._arrived = asyncio.Event()
        self._wanted = asyncio.Event()
        self._wanted.set()
        self._gathering = asyncio.create_task(self._gather())

    async def __aiter__(self) -> AsyncIterator[bytes]:
        """Goes on where it stopped: OpenAI's SDK starts again after `[DONE]` to drain the body."""
        while self._ahead or not self._gathering.done():
            await self._arrived.wait()
            if self._total and not self._gathering.done():
                # Meanwhile the kernel gathers the chunks, so the event loop does not wake for each.
                self._wanted.clear()
                await self._pace.turn()
            if events := self._merger.feed(self._take()):
                yield events
        if error := self._gathering.result():
            raise error
        if events := self._merger.feed(b"", last=True):
            yield events

    async def aclose(self) -> None:
        try:
            if self._gathering.cancel():
                await asyncio.wait([self._gathering])
        finally:
            await self._source.aclose()

    def _take(self) -> bytes:
        data = bytes(self._ahead)
        self._ahead.clear()
        self._arrived.clear()
        self._wanted.set()
        self._total += len(data)
        if self._total > MAX_REPLY_BYTES:
            message = f"The model's reply is larger than {MAX_REPLY_BYTES >> 20} MiB."
            raise ProviderError("provider_error", message)
        return data

    async def _gather(self) -> Exception | None:
        """Returns what broke the reply, to be raised after all that came before it."""
        try:
            async for piece in self._source:
                self._ahead += piece
                self._arrived.set()
                if len(self._ahead) >= MAX_AHEAD_BYTES:
                    self._wanted.clear()
                if not self._wanted.is_set():
                    await self._wanted.wait()
        except Exception as error:
            return error
        finally:
            self._arrived.set()
        return None
