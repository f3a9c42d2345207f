"""Sees a turn through, from its stored start to its stored end."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import dataclass
from typing import Any

from agentls.conversation.change import Part
from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.supervisor.host import Host
from agentls.supervisor.registry import Registry
from agentls.system.tasks import Tasks
from agentls.turn.ending import Outcome, explained, finish, outcome_of
from agentls.turn.extension import TurnExtension
from agentls.turn.loop import run_turn
from agentls.turn.step import Steps
from agentls.turn.turn import Turn
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError


@dataclass
class Runs:
    _registry: Registry
    _host: Host
    _tasks: Tasks
    _in_turns: Sequence[TurnExtension]
    _between_turns: Sequence[SupervisorExtension]

    async def launch(
        self, agent: Agent, turn: Turn, steps: Steps, start: Awaitable[object]
    ) -> None:
        """Returns once its `start` is stored. The agent is held until the turn is over."""
        stored = asyncio.ensure_future(start)

        async def work() -> Any:
            await asyncio.shield(stored)
            agent.changed()
            return await run_turn(turn, steps, self._in_turns)

        self._registry.note_running(agent, turn)
        agent.starter = turn.starter or agent.starter
        agent.hold()
        agent.conversation.account.count_time(True)
        turn.work = asyncio.create_task(work())
        self._tasks.spawn(self._see_through(agent, turn, turn.work))
        await asyncio.shield(stored)

    async def abandon(self, agent: Agent, reason: str) -> None:
        """End the turn that an earlier process left open. The agent must be claimed."""
        assert agent.progress.open_turn
        turn = Turn(agent.conversation, agent.progress.open_turn, None, None)
        result = await self._finish(agent, turn, Outcome("cancelled", reason=reason))
        agent.changed()
        self._ended(agent, turn, result)

    async def _see_through(self, agent: Agent, turn: Turn, work: asyncio.Task[Any]) -> None:
        failure = None
        try:
            await asyncio.wait([work])
            if work.cancelled() and not turn.cancelled and self._tasks.closing:
                turn.lost = AgentlsError("disconnected", "The daemon stopped. Resume the turn.")
            else:
                await self._finish(agent, turn, outcome_of(work))
        except Exception as error:
            failure, turn.lost = error, explained(error)
            message = f"The turn of {agent.spec.name} was interrupted. {turn.lost.message}"
            self._host.warn(agent.workspace, message)
        finally:
            self._registry.note_running(agent, None)
            if turn.lost:
                agent.conversation.lose_turn(turn.record, failure)
            agent.release()
            agent.changed()
            turn.over.set()
        if turn.record.result:
            self._ended(agent, turn, turn.record.result)

    async def _finish(self, agent: Agent, turn: Turn, outcome: Outcome) -> TurnResult:
        def stored_with(result: TurnResult) -> list[Part]:
            return [part for one in self._between_turns for part in one.ending(agent, turn, result)]

        return await finish(turn, outcome, stored_with)

    def _ended(self, agent: Agent, turn: Turn, result: TurnResult) -> None:
        for extension in self._between_turns:
            extension.ended(agent, turn, result)
