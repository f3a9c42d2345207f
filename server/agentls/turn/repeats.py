"""Notices a model that goes round in circles: the same calls, with the same results."""

import re
from collections.abc import Sequence

from agentls.conversation.entry import Entry
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError

TOLD_AT = 5
STOPPED_AT = 10
LONGEST_CIRCLE = 4
"""In calls."""
MAX_LOOKED_AT = 3 * STOPPED_AT * LONGEST_CIRCLE
_TIMING = re.compile(r"\d+\.\d+ ?m?s|\d+ ?ms")
_WAIT = re.compile(r'"wait":\s*"?[1-9]')
_TOLD = (
    "You have made the same call, or round of calls, {times} times with the same result. Use what "
    "you have, try something else, or say what stops you. If you go on, the turn is stopped."
)


async def check_repeats(turn: Turn) -> None:
    """First tells the model, then raises."""
    recent = _recent(turn)
    outcomes = _outcomes(recent)
    times, size = max((_times(outcomes, size), -size) for size in range(1, LONGEST_CIRCLE + 1))
    if times < TOLD_AT:
        return
    first = outcomes[times * size][0]
    if not any(entry.id > first and "repeats" in entry.extra for entry in recent):
        await turn.conversation.add_note(_TOLD.format(times=times), extra={"repeats": times})
    elif times >= STOPPED_AT:
        message = f"The model made the same call {times} times with the same result, the limit."
        raise AgentlsError("limit", message)


def _recent(turn: Turn) -> list[Entry]:
    """Since the user last spoke."""
    recent: list[Entry] = []
    for entry in reversed(turn.conversation.history.entries[-MAX_LOOKED_AT:]):
        if entry.turn_id != turn.id or entry.kind in ("steer", "follow_up"):
            break
        recent.append(entry)
    return recent[::-1]


def _outcomes(entries: Sequence[Entry]) -> list[tuple[int, str, str]]:
    """Each result's id, call and text. Waiting for a job is no circle, so it equals nothing."""
    calls, outcomes = {}, []
    for entry in entries:
        message = entry.message
        if entry.kind == "response":
            calls = {call.id: call.name + call.arguments for call in message.calls}
        elif entry.kind == "result":
            call = calls.get(message.call_id or "", "")
            waits = message.tool == "read_job" and _WAIT.search(call)
            outcomes.append((entry.id, call if call and not waits else str(entry.id), message.text))
    return outcomes


def _times(outcomes: Sequence[tuple[int, str, str]], size: int) -> int:
    """How often the last `size` outcomes stand in a row."""
    alike = 0
    for (_, call, text), (_, earlier, old) in zip(
        reversed(outcomes), reversed(outcomes[:-size]), strict=False
    ):
        if call != earlier or _TIMING.sub("", text) != _TIMING.sub("", old):
            break
        alike += 1
    return alike // size + 1
