"""A running turn: iterate over it for its events, and await it for its result."""

import asyncio
from collections.abc import AsyncIterator, Generator
from typing import Any

from agentls_client.caller import Caller
from agentls_client.events import EventStream
from agentls_protocol import methods
from agentls_protocol.agents import ResumeParams, SnapshotParams, TurnResult, WaitParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event, TurnEnded
from agentls_protocol.methods import Method

MAX_REJOINS = 10


class Turn:
    """Starts at once. Leaving it unread does not end it; `Agent.cancel` does."""

    def __init__(
        self, client: Caller, method: Method[Any, TurnResult], params: ResumeParams, team: bool
    ) -> None:
        self._team = team
        self._client = client
        self._method = method
        self._params = params
        self._stream: EventStream | None = None
        self._begun = asyncio.Event()
        self._result = client.spawn(self._run(), report=False)
        self._result.add_done_callback(self._end)

    def __await__(self) -> Generator[Any, None, TurnResult]:
        return self._outcome().__await__()

    async def __aiter__(self) -> AsyncIterator[Event]:
        """The turn's events and those of its descendants, up to its `TurnEnded`."""
        await self.started()
        if self._stream is not None:
            async for event in self._stream:
                yield event
                ended = isinstance(event, TurnEnded) and event.agent_id == self._params.agent_id
                if ended and not self._awaits_team():
                    break
        await self

    async def started(self) -> None:
        """From here on, no event is missed."""
        await self._begun.wait()

    def _awaits_team(self) -> bool:
        return self._team and self._client.has_children(self._params.agent_id)

    async def _outcome(self) -> TurnResult:
        await asyncio.wait([self._result])
        if self._result.cancelled():
            raise AgentlsError("disconnected", "The client was closed during the turn.")
        return self._result.result()

    def _end(self, _: object) -> None:
        self._begun.set()
        if self._stream is not None:
            self._stream.finish()

    async def _run(self) -> TurnResult:
        client, agent_id = self._client, self._params.agent_id
        before = await client.last_seq(agent_id)
        self._stream = client.stream(agent_id, before)
        self._begun.set()
        result = await self._request(before)
        if result.status != "completed" or not self._awaits_team():
            return result
        await client.call(methods.AGENT_WAIT, WaitParams(agent_id=agent_id, team=True), repeat=True)
        return await client.call(methods.AGENT_RESUME, ResumeParams(agent_id=agent_id), repeat=True)

    async def _request(self, before: int) -> TurnResult:
        client, agent_id = self._client, self._params.agent_id
        lost, rejoins = False, 0
        while True:
            try:
                if lost and await self._started_after(before):
                    return await client.call(methods.AGENT_RESUME, ResumeParams(agent_id=agent_id))
                return await client.call(self._method, self._params)
            except AgentlsError as error:
                if not client.may_repeat(error) or rejoins == MAX_REJOINS:
                    raise
                lost, rejoins = True, rejoins + 1

    async def _started_after(self, seq: int) -> bool:
        """Whether the request got through. If not, `agent/resume` would give an older result."""
        params = SnapshotParams(agent_id=self._params.agent_id, turns=1)
        snapshot = await self._client.call(methods.AGENT_SNAPSHOT, params)
        return any(e["type"] == "turn.started" and e["seq"] > seq for e in snapshot.events)
