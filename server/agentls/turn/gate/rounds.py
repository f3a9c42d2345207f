"""Runs the calls of one reply, and sees that each gets exactly one result."""

import asyncio
import itertools
import logging
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from agentls.conversation.change import Part
from agentls.conversation.conversation import Conversation
from agentls.conversation.history import NOT_STARTED
from agentls.models.types import Call, Message
from agentls.policy.access import Access
from agentls.system.text import whole_characters
from agentls.tools.base import Denied, ToolError, ToolResult
from agentls.tools.truncate import truncate
from agentls.turn.gate.edits import review_together
from agentls.turn.gate.gate import Gate, Previewed, started_event
from agentls.turn.hooking import run_tool_hooks
from agentls.turn.limits import calls_left
from agentls.turn.prompt.instructions import add_guides
from agentls.turn.step import Step, Steps
from agentls.turn.turn import Turn
from agentls.workspace.disk.paths import FileError, OutsideRoots
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import ToolEnded, ToolStarted, ToolStatus
from agentls_protocol.extensions import HookEvent
from agentls_protocol.usage import Usage

MAX_CONCURRENT = 16
MAX_REVIEWED_TOGETHER = 100
_UNFINISHED: dict[ToolStatus, str] = {
    "not_started": NOT_STARTED,
    "interrupted": "This call was interrupted while it ran. It may have had part of its effect.",
    "unknown": (
        "The outcome of this call is unknown: the process stopped while it ran, and it was not "
        "run again. Check what it did before you repeat it."
    ),
}

logger = logging.getLogger(__name__)


async def run_round(turn: Turn, steps: Steps, calls: list[Call]) -> None:
    step = await steps.current()
    tools, touched = step.tools, list[Path]()

    def manner(call: Call) -> str:
        tool = tools.get(call.name)
        if tool and (tool.kind == "read" or tool.concurrent):
            return "concurrent"
        return "edit" if tool and tool.kind == "edit" else "alone"

    for how, run in itertools.groupby(calls, manner):
        waiting, size = list(run), MAX_CONCURRENT if how == "concurrent" else 1
        previewed = await _review(turn, steps, waiting) if how == "edit" and waiting[1:] else {}
        for start in range(0, len(waiting), size):
            batch, step = waiting[start : start + size], await steps.current()
            # Asked each time, since a sub-agent's calls count too.
            allowed, limit = await calls_left(turn, len(batch))
            touched += await _run_together(turn, step, batch[:allowed], previewed)
            if limit:
                raise limit
    await add_guides(turn, step, touched)


async def close_calls(conversation: Conversation, *, crashed: bool) -> None:
    """Leave no call of an ending turn without a result."""
    record = conversation.progress.open_turn
    assert record
    for call in conversation.history.open_calls():
        status: ToolStatus = "not_started"
        if call.id in record.begun:
            status = "unknown" if crashed else "interrupted"
        started = started_event(record.turn_id, call, {}, Access(call.name, "other", call.name))
        await _conclude(conversation, started, status, _unfinished(status))


async def _review(turn: Turn, steps: Steps, edits: list[Call]) -> dict[str, Previewed]:
    step = await steps.current()
    allowed, _ = await calls_left(turn, min(len(edits), MAX_REVIEWED_TOGETHER))
    fresh = [call for call in edits[:allowed] if call.id not in turn.record.begun]
    return await review_together([Gate(call, step, turn.conversation, turn) for call in fresh])


async def _run_together(
    turn: Turn, step: Step, calls: list[Call], previewed: Mapping[str, Previewed]
) -> list[Path]:
    gates = [Gate(call, step, turn.conversation, turn, previewed.get(call.id)) for call in calls]
    turn.calls = {gate.call.id: gate.stream for gate in gates}
    try:
        if len(gates) == 1:
            await _run_call(turn, gates[0])
        else:
            async with asyncio.TaskGroup() as group:
                for gate in gates:
                    group.create_task(_run_call(turn, gate))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    finally:
        turn.calls.clear()
        for gate in gates:
            gate.close()
    if turn.work and turn.work.cancelling():
        raise asyncio.CancelledError  # An edit was left to land first.
    return [path for g in gates if g.access for path in (*g.access.reads, *g.access.writes)]


async def _run_call(turn: Turn, gate: Gate) -> None:
    conversation, call = gate.conversation, gate.call
    tool, masked, counted = gate.setup.tools.get(call.name), "", list[Part]()
    status: ToolStatus = "unknown"
    result = _unfinished(status)
    if call.id not in turn.record.begun or (tool and tool.resumable):
        status, result = await _attempt(gate)
        if status == "ok" and gate.access and (notes := await gate.setup.after_call(gate.access)):
            result = replace(result, text="\n".join([result.text, *notes]))
        if status != "denied":
            result = await _after_hooks(gate, status, result)
        masked = await gate.setup.mask.result(call.name, truncate(result.text))
        turn.record.note_outcome(call.name, call.arguments, ok=status == "ok")
        model = conversation.spec.model or ""
        counted.append(conversation.account.count(model, Usage(tool_calls=1)))
    gate.close()
    turn.call_ended(call.id)
    await _conclude(conversation, gate.started, status, result, masked, *counted)


async def _attempt(gate: Gate) -> tuple[ToolStatus, ToolResult]:
    try:
        result = await gate.run()
    except (Denied, OutsideRoots) as error:
        return "denied", ToolResult(str(error), is_error=True)
    except (ToolError, FileError, AgentlsError) as error:
        if gate.conversation.log.failure:
            raise
        result = ToolResult(str(error), is_error=True)
    except Exception as error:
        logger.exception("The tool %s failed", gate.call.name)
        result = ToolResult(f"The tool failed: {type(error).__name__}: {error}", is_error=True)
    return "error" if result.is_error else "ok", result


async def _after_hooks(gate: Gate, status: ToolStatus, result: ToolResult) -> ToolResult:
    event: HookEvent = "after_tool" if status == "ok" else "tool_error"
    text, tool = truncate(result.text), gate.tool or gate.call.name
    hooked = await run_tool_hooks(gate, event, tool, gate.arguments, text, status)
    if hooked.result is None:
        return result
    return ToolResult(hooked.result, result.is_error, result.diff, (), result.spent)


async def _conclude(
    conversation: Conversation,
    call: ToolStarted,
    status: ToolStatus,
    result: ToolResult,
    masked: str = "",
    *parts: Part,
) -> None:
    """Clients get the text as it is, and the history gets it `masked`."""
    text = whole_characters(truncate(result.text)) or "(no output)"
    message = Message(
        "tool",
        masked or text,
        result.attachments,
        call_id=call.call_id,
        tool=call.tool,
        is_error=result.is_error,
    )
    ended = ToolEnded(
        turn_id=call.turn_id,
        call_id=call.call_id,
        tool=call.tool,
        status=status,
        output=text,
        diff=result.diff,
    )
    spent = [conversation.account.count_elsewhere(result.spent)] if result.spent else []
    await conversation.end_call(call, message, ended, *spent, *parts)


def _unfinished(status: ToolStatus) -> ToolResult:
    return ToolResult(_UNFINISHED[status], is_error=True)
