"""The events of an agent and its descendants, each once and in order, in bounded memory.

The daemon stores every event. So a stream whose reader is slow, or whose connection was lost,
just stops taking live events and later asks for those after its cursors.
"""

import asyncio
import heapq
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Self

from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import EVENTS, Event
from agentls_protocol.wire import Json

MAX_QUEUED_EVENTS = 20_000


class UnknownEvent(Event):
    """An event of a newer daemon. Its own fields are in `model_extra`."""

    model_config = {"extra": "allow"}


def parse_event(params: Json) -> Event:
    return EVENTS.get(params["type"], UnknownEvent).model_validate(params)


class EventStream:
    def __init__(self, agent_id: str, after: int, replay: Callable[[str, int], Awaitable[None]]):
        self.agent_id = agent_id
        self._replay = replay
        self._cursors = {agent_id: after}
        self._behind: set[str] = set()
        self._replayed: dict[str, list[Json]] = {}
        self._queue: deque[Json] = deque()
        self._room = MAX_QUEUED_EVENTS
        self._arrived = asyncio.Event()
        self._finished = False
        self._failure: Exception | None = None

    def offer(self, event: Json) -> None:
        agent_id, seq = event["agentId"], event["seq"]
        if seq <= self._cursors.setdefault(agent_id, seq - 1):
            return
        if agent_id in self._replayed:
            self._hold(self._replayed[agent_id], event)
        elif agent_id not in self._behind:
            if len(self._queue) >= MAX_QUEUED_EVENTS:
                self._behind.add(agent_id)
                return
            self._cursors[agent_id] = seq
            self._queue.append(event)
            self._arrived.set()

    def fall_behind(self) -> None:
        """Events may have been missed."""
        self._behind.update(self._cursors)
        self._arrived.set()

    def finish(self, failure: Exception | None = None) -> None:
        """End, or fail, once the reader has had what there is."""
        self._finished, self._failure = True, failure
        self._arrived.set()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> Event:
        while not self._queue:
            if self._failure is not None:
                raise self._failure
            if self._behind:
                await self._catch_up()
            elif self._finished:
                raise StopAsyncIteration
            else:
                self._arrived.clear()
                await self._arrived.wait()
        return parse_event(self._queue.popleft())

    def _hold(self, held: list[Json], event: Json) -> None:
        if held and event["seq"] <= held[-1]["seq"]:
            # What came so far was live and overtook the replay, which has it too.
            self._room += len(held)
            held.clear()
            self._behind.discard(event["agentId"])
        if self._room <= 0:
            self._behind.add(event["agentId"])
        elif event["agentId"] not in self._behind:
            self._room -= 1
            held.append(event)

    async def _catch_up(self) -> None:
        self._room = MAX_QUEUED_EVENTS
        try:
            while waiting := self._behind - self._replayed.keys():
                await self._fetch(min(waiting))
        except BaseException:
            self._behind.update(self._replayed)
            raise
        else:
            self._release()
        finally:
            self._replayed.clear()

    async def _fetch(self, agent_id: str) -> None:
        self._behind.remove(agent_id)
        held = self._replayed[agent_id] = []
        try:
            await self._replay(agent_id, self._cursors[agent_id])
        except AgentlsError as error:
            if error.kind != "unknown_agent" or agent_id == self.agent_id:
                raise
        for event in held:
            if event["type"] == "child.started" and event["childId"] not in self._cursors:
                self._cursors[event["childId"]] = 0
                self._behind.add(event["childId"])

    def _release(self) -> None:
        for event in heapq.merge(*self._replayed.values(), key=lambda event: event["time"]):
            self._cursors[event["agentId"]] = event["seq"]
            self._queue.append(event)
