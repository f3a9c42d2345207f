"""Winds up a turn, however it ended, and leaves a history that a provider accepts."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from agentls.conversation.change import Part
from agentls.conversation.entry import Entry
from agentls.turn.gate.rounds import close_calls
from agentls.turn.hooking import run_hooks
from agentls.turn.loop import Stopped
from agentls.turn.turn import Turn
from agentls_protocol.agents import TurnResult, TurnStatus
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Notice
from agentls_protocol.wire import ErrorInfo

logger = logging.getLogger(__name__)


class Outcome(NamedTuple):
    status: TurnStatus
    error: AgentlsError | None = None
    output: Any = None
    reason: str = "The turn has ended."
    """For the approvals that are withdrawn."""


def outcome_of(work: asyncio.Task[Any]) -> Outcome:
    if work.cancelled() or isinstance(failure := work.exception(), Stopped):
        return Outcome("cancelled")
    if failure is None:
        return Outcome("completed", output=work.result())
    error = explained(failure)
    return Outcome("limited" if error.kind == "limit" else "failed", error)


def explained(failure: BaseException) -> AgentlsError:
    if isinstance(failure, AgentlsError):
        return failure
    logger.error("A turn failed", exc_info=failure)
    return AgentlsError("internal", f"A fault in agentls ({type(failure).__name__}); see its log.")


async def finish(
    turn: Turn, outcome: Outcome, stored_with: Callable[[TurnResult], Sequence[Part]]
) -> TurnResult:
    conversation, (status, error, output, _) = turn.conversation, outcome
    await _leave_nothing_open(turn, outcome)
    text, unsaved = _last_words(turn), []
    if turn.prepared:
        await run_hooks(turn, "after_turn", text=text, status=status)
        unsaved = await turn.setup.files.unsaved()
    parts = await _take_back(turn, error) if error and status == "failed" else []
    conversation.queue.mark_overdue(status == "completed" and not turn.stopping)
    if unsaved:
        message = f"These edits are not saved yet; they are in the editor: {', '.join(unsaved)}"
        parts.append(Notice(turn_id=turn.id, level="info", message=message))
    result = TurnResult(
        turn_id=turn.id,
        status=status,
        text=text,
        usage=turn.record.usage,
        output=output,
        error=ErrorInfo(kind=error.kind, message=error.message, reason=error.reason)
        if error
        else None,
        unsaved=unsaved or None,
    )
    await conversation.end_turn(result, *parts, *stored_with(result))
    return result


async def _leave_nothing_open(turn: Turn, outcome: Outcome) -> None:
    conversation, record = turn.conversation, turn.record
    if conversation.log.failure:
        raise conversation.log.failure
    if record.gated and not record.opened:
        # A later turn must not send the model a prompt that its hooks did not let through.
        await conversation.move_head(record.base)
    if withdrawn := conversation.approvals.withdraw(outcome.reason):
        await conversation.commit(*withdrawn)
    await close_calls(conversation, crashed=turn.work is None)
    await conversation.account.settle_lost_request()
    if outcome.status == "cancelled" and (partial := "".join(turn.streamed)).strip():
        await conversation.add_unfinished_reply(partial)


async def _take_back(turn: Turn, error: AgentlsError) -> list[Part]:
    """Queued messages that the model never answered leave the branch, and wait again.

    If the request did not fit, or the model refused it, its largest new message leaves for good,
    since it would fail every later request too. So does any summary that was made for it.
    """
    conversation = turn.conversation
    unanswered = conversation.history.unanswered(turn.id)
    leaving = [entry for entry in unanswered if entry.kind in ("steer", "follow_up")]
    queued = list(leaving)
    said = [entry for entry in unanswered if entry.kind != "note"]
    if said and (error.kind == "context_overflow" or error.reason == "refusal"):
        largest = max(said, key=_size)
        leaving = [entry for entry in said if entry is largest or entry in queued]
        queued = [entry for entry in queued if entry is not largest]
    if not leaving:
        return []
    staying = [entry for entry in unanswered if entry.id > leaving[0].id and entry not in leaving]
    await conversation.move_head(leaving[0].parent_id, carrying=staying)
    return conversation.queue.give_back(queued)


def _size(entry: Entry) -> int:
    return len(entry.message.text) + sum(len(one.data) for one in entry.message.attachments)


def _last_words(turn: Turn) -> str:
    for entry in reversed(turn.conversation.history.entries):
        if entry.turn_id != turn.id:
            break
        if entry.kind == "response" and (entry.message.text or not entry.message.calls):
            return entry.message.text
    return ""
