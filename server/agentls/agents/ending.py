"""Runs a turn to its end, however that comes, and leaves a history that a provider accepts."""

import asyncio
import logging
from collections.abc import Awaitable
from typing import Any

from agentls.agents.agent import Agent
from agentls.agents.approvals import withdraw
from agentls.agents.entries import Entry
from agentls.agents.hooking import run_hooks
from agentls.agents.ledger import spend_interrupted
from agentls.agents.loop import Stopped, run_turn
from agentls.agents.queues import give_back
from agentls.agents.rounds import close_calls
from agentls.agents.turn import Turn
from agentls.models.types import Message
from agentls.store.database import Write
from agentls_protocol.agents import TurnResult, TurnStatus
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event, Notice, TurnEnded
from agentls_protocol.wire import ErrorInfo

logger = logging.getLogger(__name__)


def see_through(turn: Turn, stored: Awaitable[None]) -> None:
    """Run the turn once its start is `stored`. The agent is held until it is over."""

    async def work() -> Any:
        await asyncio.shield(stored)
        turn.agent.announce()
        return await run_turn(turn)

    turn.work = asyncio.create_task(work())
    turn.runtime.spawn(_supervise(turn, turn.work))


async def abandon(agent: Agent, reason: str) -> None:
    """End the turn that an earlier process left open. The agent must be claimed."""
    assert agent.progress.open_turn
    turn = Turn(agent, agent.progress.open_turn, None)
    result = await _finish(turn, "cancelled", reason=reason)
    agent.announce()
    for extension in agent.runtime.extensions:
        extension.ended(turn, result)


async def _supervise(turn: Turn, work: asyncio.Task[Any]) -> None:
    agent, runtime = turn.agent, turn.runtime
    try:
        await asyncio.wait([work])
        status, error = _outcome(work)
        if work.cancelled() and not turn.cancelled and runtime.closing:
            turn.lost = AgentlsError("disconnected", "The daemon stopped. Resume the turn.")
        else:
            output = work.result() if status == "completed" else None
            await _finish(turn, status, error, output)
    except Exception as failure:
        turn.lost = _explained(failure)
        message = f"The turn of {agent.spec.name} was interrupted. {turn.lost.message}"
        runtime.host.warn(agent.workspace, message)
        agent.log.failure = failure
    finally:
        agent.turn = None
        del runtime.running[agent.id]
        agent.release()
        if turn.lost:
            agent.progress.turn, turn.record.result = turn.record, None
        agent.announce()
        turn.over.set()
    if turn.record.result:
        for extension in runtime.extensions:
            extension.ended(turn, turn.record.result)


def _outcome(work: asyncio.Task[Any]) -> tuple[TurnStatus, AgentlsError | None]:
    if work.cancelled() or isinstance(failure := work.exception(), Stopped):
        return "cancelled", None
    if failure is None:
        return "completed", None
    error = _explained(failure)
    return "limited" if error.kind == "limit" else "failed", error


def _explained(failure: BaseException) -> AgentlsError:
    if isinstance(failure, AgentlsError):
        return failure
    logger.error("A turn failed", exc_info=failure)
    return AgentlsError("internal", f"A fault in agentls ({type(failure).__name__}); see its log.")


async def _finish(
    turn: Turn,
    status: TurnStatus,
    error: AgentlsError | None = None,
    output: Any = None,
    reason: str = "The turn has ended.",
) -> TurnResult:
    agent, record = turn.agent, turn.record
    if agent.log.failure:
        raise agent.log.failure
    if record.gated and not record.opened:
        # A later turn must not send the model a prompt that its hooks did not let through.
        await agent.move_head(record.base)
    parts = [*withdraw(agent, reason), *close_calls(turn, crashed=turn.work is None)]
    parts += spend_interrupted(agent)
    if status == "cancelled" and (partial := "".join(turn.streamed)).strip():
        agent.history.add("response", Message("assistant", partial), turn.id)
    if parts:
        await agent.commit(*parts)
    text, unsaved = _last_words(turn), []
    if turn.prepared:
        await run_hooks(turn, "after_turn", text=text, status=status)
        unsaved = await turn.setup.files.unsaved()
    parts = await _take_back(turn, error) if error and status == "failed" else []
    for item in agent.queue:
        item.overdue = status == "completed" and not turn.stopping
    if unsaved:
        message = f"These edits are not saved yet; they are in the editor: {', '.join(unsaved)}"
        parts.append(Notice(turn_id=turn.id, level="info", message=message))
    result = record.result = TurnResult(
        turn_id=turn.id,
        status=status,
        text=text,
        usage=record.usage,
        output=output,
        error=ErrorInfo(kind=error.kind, message=error.message) if error else None,
        unsaved=unsaved or None,
    )
    for extension in turn.runtime.extensions:
        parts += extension.ending(turn, result)
    await agent.commit(*parts, TurnEnded(**dict(result)))
    return result


async def _take_back(turn: Turn, error: AgentlsError) -> list[Event | Write]:
    """Queued messages that the model never answered leave the branch, and wait again.

    If the request did not fit, its largest new message leaves for good, since it would fail every
    later request too. So does any summary that was made for it.
    """
    agent, history = turn.agent, turn.agent.history
    unanswered = history.unanswered(turn.id)
    leaving = [entry for entry in unanswered if entry.kind in ("steer", "follow_up")]
    queued = list(leaving)
    said = [entry for entry in unanswered if entry.kind != "note"]
    if said and error.kind == "context_overflow":
        largest = max(said, key=_size)
        leaving = [entry for entry in said if entry is largest or entry in queued]
        queued = [entry for entry in queued if entry is not largest]
    if not leaving:
        return []
    await agent.move_head(leaving[0].parent_id)
    for entry in unanswered:
        if entry.id > leaving[0].id and entry not in leaving:
            agent.history.add(entry.kind, entry.message, turn.id, entry.extra)
    return give_back(agent, queued)


def _size(entry: Entry) -> int:
    return len(entry.message.text) + sum(len(one.data) for one in entry.message.attachments)


def _last_words(turn: Turn) -> str:
    for entry in reversed(turn.agent.history.entries):
        if entry.turn_id != turn.id:
            break
        if entry.kind == "response" and (entry.message.text or not entry.message.calls):
            return entry.message.text
    return ""
