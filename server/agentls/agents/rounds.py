"""Runs the calls of one reply, and sees that each gets exactly one result."""

import asyncio
import hashlib
import itertools
import logging
from pathlib import Path

from agentls.agents.approvals import withdraw
from agentls.agents.gate import Denied, Gate
from agentls.agents.hooking import run_hooks
from agentls.agents.instructions import add_guides
from agentls.agents.ledger import spend, spend_elsewhere
from agentls.agents.limits import calls_left
from agentls.agents.toolbox import gather_tools
from agentls.agents.turn import Turn
from agentls.models.types import Call, Message
from agentls.store.database import Write
from agentls.system.text import whole_characters
from agentls.tools.base import ToolError, ToolResult
from agentls.tools.truncate import truncate
from agentls.workspace.disk.paths import FileError, OutsideRoots
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event, ToolEnded, ToolStatus
from agentls_protocol.usage import Usage

MAX_CONCURRENT = 16
MAX_TRACKED_FAILURES = 64
NOT_STARTED = "This call was not started."
INTERRUPTED = "This call was interrupted while it ran. It may have had part of its effect."
UNKNOWN = (
    "The outcome of this call is unknown: the process stopped while it ran, and it was not run "
    "again. Check what it did before you repeat it."
)

logger = logging.getLogger(__name__)


async def run_round(turn: Turn, calls: list[Call]) -> None:
    tools = turn.setup.tools or await gather_tools(turn)
    touched: list[Path] = []

    def concurrent(call: Call) -> bool:
        return bool((tool := tools.get(call.name)) and (tool.kind == "read" or tool.concurrent))

    for together, run in itertools.groupby(calls, concurrent):
        waiting, size = list(run), MAX_CONCURRENT if together else 1
        for start in range(0, len(waiting), size):
            batch = waiting[start : start + size]
            # Asked each time, since a sub-agent's calls count too.
            allowed, limit = await calls_left(turn, len(batch))
            touched += await _run_together(turn, batch[:allowed])
            if limit:
                raise limit
    await add_guides(turn, touched)


def close_calls(turn: Turn, *, crashed: bool) -> list[Event | Write]:
    """What to commit so that no call of an ending turn is left without a result."""
    parts = []
    for call in turn.agent.history.open_calls():
        status: ToolStatus = "not_started"
        if call.id in turn.record.begun:
            status = "unknown" if crashed else "interrupted"
        text = {"not_started": NOT_STARTED, "interrupted": INTERRUPTED, "unknown": UNKNOWN}[status]
        parts += _conclude(Gate(turn, call), status, ToolResult(text, is_error=True))
    return parts


async def _run_together(turn: Turn, calls: list[Call]) -> list[Path]:
    gates = turn.gates = {call.id: Gate(turn, call) for call in calls}
    accesses = list(gates.values())
    try:
        if len(calls) == 1:
            await _run_call(accesses[0])
        else:
            async with asyncio.TaskGroup() as group:
                for gate in accesses:
                    group.create_task(_run_call(gate))
    except ExceptionGroup as failures:
        raise failures.exceptions[0] from None
    finally:
        gates.clear()
    if turn.work and turn.work.cancelling():
        raise asyncio.CancelledError  # An edit was left to land first.
    return [path for g in accesses if g.access for path in (*g.access.reads, *g.access.writes)]


async def _run_call(gate: Gate) -> None:
    turn, call = gate.turn, gate.call
    tool = (turn.setup.tools or {}).get(call.name)
    if call.id in turn.record.begun and not (tool and tool.resumable):
        await turn.agent.commit(*_conclude(gate, "unknown", ToolResult(UNKNOWN, is_error=True)))
        return
    status, result = await _attempt(gate)
    if status != "denied":
        hooked = await run_hooks(
            turn,
            "after_tool" if status == "ok" else "tool_error",
            tool=gate.tool.rule_name if gate.tool else call.name,
            args=gate.arguments,
            text=truncate(result.text),
            status=status,
        )
        if hooked.result is not None:
            result = ToolResult(hooked.result, result.is_error, result.diff, (), result.spent)
    _count_failure(turn, call, status)
    counted = spend(turn.agent, turn.agent.spec.model or "", Usage(tool_calls=1))
    masked = await turn.setup.mask.result(call.name, truncate(result.text))
    await turn.agent.commit(*_conclude(gate, status, result, masked), counted)


async def _attempt(gate: Gate) -> tuple[ToolStatus, ToolResult]:
    try:
        result = await gate.run()
    except (Denied, OutsideRoots) as error:
        return "denied", ToolResult(str(error), is_error=True)
    except (ToolError, FileError, AgentlsError) as error:
        if gate.turn.agent.log.failure:
            raise
        result = ToolResult(str(error), is_error=True)
    except Exception as error:
        logger.exception("The tool %s failed", gate.call.name)
        result = ToolResult(f"The tool failed: {type(error).__name__}: {error}", is_error=True)
    return "error" if result.is_error else "ok", result


def _conclude(
    gate: Gate, status: ToolStatus, result: ToolResult, masked: str = ""
) -> list[Event | Write]:
    """Clients get the text as it is, and the history gets it `masked`."""
    turn, call, agent = gate.turn, gate.call, gate.turn.agent
    text = whole_characters(truncate(result.text)) or "(no output)"
    parts = [*gate.announcement(), *withdraw(agent, "The call has ended.", call.id)]
    message = Message(
        "tool",
        masked or text,
        result.attachments,
        call_id=call.id,
        tool=call.name,
        is_error=result.is_error,
    )
    agent.history.add("result", message, turn.id, {"status": status})
    turn.gates.pop(call.id, None)
    for calls in (turn.record.announced, turn.record.begun):
        if call.id in calls:
            calls.remove(call.id)
    if result.spent:
        parts.append(spend_elsewhere(agent, result.spent))
    ended = ToolEnded(
        turn_id=turn.id,
        call_id=call.id,
        tool=call.name,
        status=status,
        output=text,
        diff=result.diff,
    )
    return [*parts, ended]


def _count_failure(turn: Turn, call: Call, status: ToolStatus) -> None:
    failures = turn.record.failures
    if status == "ok" or len(failures) >= MAX_TRACKED_FAILURES:
        failures.clear()
    if status != "ok":
        same = hashlib.sha256(ascii((call.name, call.arguments)).encode()).hexdigest()[:12]
        failures[same] = failures.get(same, 0) + 1
