"""Sub-agents. Each belongs to the turn that started it, and does not outlast that turn."""

import asyncio
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from agentls.conversation.change import Aside, Part
from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.supervisor.registry import Registry
from agentls.supervisor.supervisor import Supervisor
from agentls.system.tasks import Tasks
from agentls.system.waking import Signal
from agentls.teams import children
from agentls.teams.children import Children
from agentls.tools.shell.jobs import Jobs
from agentls.tools.truncate import truncate
from agentls.turn.queued import drain
from agentls.turn.turn import Turn
from agentls_protocol.agents import CreateParams, TurnResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

MAX_DEPTH = 3
MAX_PER_TURN = 32
MAX_RUNNING = 64
"""Under one top agent."""


@dataclass
class Subagents(SupervisorExtension):
    _registry: Registry
    _supervisor: Supervisor
    _children: Children
    _jobs: Jobs
    _tasks: Tasks
    _signal: Signal

    async def start(self, turn: Turn, wish: CreateParams, task: str, *, background: bool) -> Agent:
        """Run again after a crash, it finds the same child and sets it going."""
        parent, known, setup = self._registry.of(turn), turn.record.subagents, turn.setup
        assert wish.agent_id
        if wish.agent_id not in known:
            _check_room(parent, turn)
            known[wish.agent_id] = False  # At once, since the calls of one reply run side by side.
        child = await self._children.make(parent, wish, setup.options.model or setup.profile.model)
        if child.progress.turn:
            await self._resume(turn, child)
        else:
            await turn.conversation.commit(children.started(child, turn))
            await self._supervisor.start(child, task, None, cause=turn)
        known[child.id] = background
        return child

    async def wait_for(self, turn: Turn, child: Agent) -> None:
        # A child that works keeps the daemon alive by itself.
        with turn.paused():
            await self._signal.until(lambda: not child.turn)

    async def report(self, child: Agent) -> tuple[str, bool]:
        """What to tell the parent, and whether the child completed its task."""
        result = child.progress.turn.result if child.progress.turn else None
        advice = await self._children.draft_advice(child)
        if result and result.status == "completed":
            return result.text + advice, True
        outcome = children.outcome_of(result) if result else "was interrupted."
        words = f"\nIts last words: {result.text}" if result and result.text else ""
        return f"The sub-agent {outcome}{words}{advice}", False

    async def collect(self, turn: Turn) -> bool:
        """Tell the model of the background children that have ended. False if there are none."""
        told = False
        for child_id in _awaited(turn):
            if child := await self._children.find(child_id):
                await self._resume(turn, child)
                if child.turn:
                    continue
                text = f"Result of the sub-agent {child.spec.name} ({child_id}):\n"
                text += truncate((await self.report(child))[0])
            else:
                text = f"The sub-agent {child_id} was deleted."
            turn.record.subagents[child_id], told = False, True
            await turn.conversation.add_note(text)
        return told

    async def await_results(self, turn: Turn) -> bool:
        """The model has answered. True if there is something new for it."""
        running = self._registry.running

        def news() -> bool:
            ready = turn.conversation.queue.next("steer", "follow_up")
            return bool(ready) or not running.keys() >= set(_awaited(turn))

        while _awaited(turn):
            if await self.collect(turn) or await drain(turn, "steer", "follow_up"):
                return True
            turn.show("Waiting for sub-agents")
            with turn.paused():
                await self._signal.until(news)
        for child_id in turn.record.subagents:
            child = await self._children.find(child_id)
            if child and (files := await self._children.drafted_files(child)):
                commands = f"`agentls agents diff {child_id}`, then `merge` or `discard`"
                turn.conversation.warn(
                    f"The draft of {child.spec.name} ({files}) is not merged. Use {commands}."
                )
        return False

    def ending(self, agent: Agent, turn: Turn, result: TurnResult) -> Sequence[Part]:
        """Or the next turn would wait for results that never come."""
        lost = ", ".join(_awaited(turn))
        text = f"The turn ended early, so these sub-agents will not report: {lost}."
        return [Aside(text, turn.id)] if lost else []

    def ended(self, agent: Agent, turn: Turn, result: TurnResult) -> None:
        if turn.record.subagents and result.status != "completed":
            self._tasks.spawn(self._stop_all(turn, turn.record.subagents))
        if turn.record.cause and not agent.spec.member:
            self._tasks.spawn(self._jobs.stop_all(agent.id))

    def resumed(self, agent: Agent, turn: Turn) -> None:
        if turn.record.subagents:
            self._tasks.spawn(self._resume_all(turn))

    def observe(self, agent: Agent, event: Json) -> None:
        # A turn that waits for children has a message to take, or one call less at work.
        waits = agent.turn and agent.turn.record.subagents
        if waits and event["type"] in ("queue.changed", "tool.ended"):
            self._signal.stir()

    async def _resume_all(self, turn: Turn) -> None:
        """Those in the background. A call that waits resumes its own."""
        for child_id in _awaited(turn):
            if child := await self._children.find(child_id):
                await self._resume(turn, child)

    async def _stop_all(self, turn: Turn, child_ids: Collection[str]) -> None:
        found = [await self._children.find(child_id) for child_id in child_ids]
        unfinished = [child for child in found if child and _works_for(turn, child)]
        await asyncio.gather(*map(self._supervisor.cancel, unfinished))

    async def _resume(self, turn: Turn, child: Agent) -> None:
        if child.progress.open_turn and not child.turn:
            await self._supervisor.resume(child, turn.starter)


def _works_for(turn: Turn, child: Agent) -> bool:
    """Not one that the user has prompted since, nor one that is finishing its last round."""
    record = child.progress.open_turn
    return bool(record and record.cause == turn.id and not (child.turn and child.turn.stopping))


def _awaited(turn: Turn) -> list[str]:
    return [child_id for child_id, awaited in turn.record.subagents.items() if awaited]


def _check_room(parent: Agent, turn: Turn) -> None:
    lineage = list(parent.lineage)
    problem = None
    if len(lineage) > MAX_DEPTH:
        problem = f"Sub-agents nest {MAX_DEPTH} deep"
    elif len(turn.record.subagents) >= MAX_PER_TURN:
        problem = f"A turn starts {MAX_PER_TURN} sub-agents"
    elif len(lineage[-1].family_turns) > MAX_RUNNING:
        problem = f"{MAX_RUNNING} agents work for one at a time"
    if problem:
        raise AgentlsError("limit", f"{problem} at most. Do this task yourself.")
