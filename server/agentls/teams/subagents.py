"""Sub-agents. Each belongs to the turn that started it, and does not outlast that turn."""

import asyncio
from collections.abc import Collection

from agentls.agents.agent import Agent
from agentls.agents.queues import drain, next_item
from agentls.agents.turn import Turn
from agentls.agents.turns import cancel_turns, resume_turn, start_turn
from agentls.models.types import Message
from agentls.teams import children
from agentls.tools.truncate import truncate
from agentls_protocol.agents import CreateParams
from agentls_protocol.errors import AgentlsError

MAX_DEPTH = 3
MAX_PER_TURN = 32
MAX_RUNNING = 64
"""Under one top agent."""


async def start(turn: Turn, wish: CreateParams, task: str, *, background: bool) -> Agent:
    """Run again after a crash, it finds the same child and sets it going."""
    parent, known, setup = turn.agent, turn.record.subagents, turn.setup
    assert wish.agent_id
    if wish.agent_id not in known:
        _check_room(turn)
        known[wish.agent_id] = False  # At once, since the calls of one reply run side by side.
    child = await children.make_child(parent, wish, setup.options.model or setup.profile.model)
    if child.progress.turn:
        await _resume(turn, child)
    else:
        await parent.commit(children.started(child, turn))
        await start_turn(child, task, None, cause=turn)
    known[child.id] = background
    return child


async def wait_for(turn: Turn, child: Agent) -> None:
    # A child that works keeps the daemon alive by itself.
    with turn.paused():
        await turn.runtime.until(lambda: not child.turn)


async def report(child: Agent) -> tuple[str, bool]:
    """What to tell the parent, and whether the child completed its task."""
    result = child.progress.turn.result if child.progress.turn else None
    advice = await children.draft_advice(child)
    if result and result.status == "completed":
        return result.text + advice, True
    outcome = children.outcome_of(result) if result else "was interrupted."
    words = f"\nIts last words: {result.text}" if result and result.text else ""
    return f"The sub-agent {outcome}{words}{advice}", False


async def resume_all(turn: Turn) -> None:
    """Those in the background. A call that waits resumes its own."""
    for child_id in _awaited(turn):
        if child := await children.find_agent(turn.agent, child_id):
            await _resume(turn, child)


async def collect(turn: Turn) -> bool:
    """Tell the model of the background children that have ended. False if there are none."""
    told = False
    for child_id in _awaited(turn):
        if child := await children.find_agent(turn.agent, child_id):
            await _resume(turn, child)
            if child.turn:
                continue
            text = f"Result of the sub-agent {child.spec.name} ({child_id}):\n"
            text += truncate((await report(child))[0])
        else:
            text = f"The sub-agent {child_id} was deleted."
        turn.record.subagents[child_id], told = False, True
        await turn.note(text)
    return told


async def await_results(turn: Turn) -> bool:
    """The model has answered. True if there is something new for it."""
    running = turn.runtime.running

    def news() -> bool:
        ready = next_item(turn.agent, "steer", "follow_up")
        return bool(ready) or not running.keys() >= set(_awaited(turn))

    while _awaited(turn):
        if await collect(turn) or await drain(turn, "steer", "follow_up"):
            return True
        turn.set_step("Waiting for sub-agents")
        with turn.paused():
            await turn.runtime.until(news)
    for child_id in turn.record.subagents:
        child = await children.find_agent(turn.agent, child_id)
        if child and (files := await children.drafted_files(child)):
            commands = f"`agentls agents diff {child_id}`, then `merge` or `discard`"
            turn.warn(f"The draft of {child.spec.name} ({files}) is not merged. Use {commands}.")
    return False


def note_unreported(turn: Turn) -> None:
    """Or the next turn would wait for results that never come."""
    if lost := _awaited(turn):
        text = f"The turn ended early, so these sub-agents will not report: {', '.join(lost)}."
        turn.agent.history.add("note", Message("user", text), turn.id)


async def stop_all(turn: Turn, child_ids: Collection[str]) -> None:
    found = [await children.find_agent(turn.agent, child_id) for child_id in child_ids]
    unfinished = [child for child in found if child and _works_for(turn, child)]
    await asyncio.gather(*map(cancel_turns, unfinished))


def _works_for(turn: Turn, child: Agent) -> bool:
    """Not one that the user has prompted since, nor one that is finishing its last round."""
    record = child.progress.open_turn
    return bool(record and record.cause == turn.id and not (child.turn and child.turn.stopping))


def _awaited(turn: Turn) -> list[str]:
    return [child_id for child_id, awaited in turn.record.subagents.items() if awaited]


async def _resume(turn: Turn, child: Agent) -> None:
    if child.progress.open_turn and not child.turn:
        await resume_turn(child, turn.starter)


def _check_room(turn: Turn) -> None:
    lineage = list(turn.agent.lineage)
    problem = None
    if len(lineage) > MAX_DEPTH:
        problem = f"Sub-agents nest {MAX_DEPTH} deep"
    elif len(turn.record.subagents) >= MAX_PER_TURN:
        problem = f"A turn starts {MAX_PER_TURN} sub-agents"
    elif sum(lineage[-1] in t.agent.lineage for t in turn.runtime.running.values()) > MAX_RUNNING:
        problem = f"{MAX_RUNNING} agents work for one at a time"
    if problem:
        raise AgentlsError("limit", f"{problem} at most. Do this task yourself.")
