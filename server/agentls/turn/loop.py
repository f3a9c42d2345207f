"""The turn loop. It takes its next step from the stored history, so it also resumes a turn."""

from collections.abc import Sequence
from typing import Any

from agentls.conversation.entry import Entry
from agentls.turn.extension import TurnExtension
from agentls.turn.gate.indirect import unwrapped
from agentls.turn.gate.plan import offer_plan
from agentls.turn.gate.rounds import run_round
from agentls.turn.hooking import has_hook, run_hooks, screen
from agentls.turn.limits import check_limits
from agentls.turn.output import check_answer
from agentls.turn.queued import drain
from agentls.turn.repeats import check_repeats
from agentls.turn.request import ask_model
from agentls.turn.step import Steps
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError

MAX_STOP_PROMPTS = 5
MAX_CUT_CALLS = 2
_CUT_CALL = (
    "Your reply was cut off at the limit on output tokens, inside a call of {tool}. None of its "
    "calls ran. Send less in one reply: write a large file in parts."
)


class Stopped(Exception):
    """A graceful stop has reached the end of the round."""


async def run_turn(turn: Turn, steps: Steps, extensions: Sequence[TurnExtension]) -> Any:
    """Returns the structured output, if one was asked for. Raises if the turn does not complete."""
    await steps.setup()
    await turn.conversation.account.settle_lost_request()
    await _open(turn)
    while True:
        if calls := turn.conversation.history.open_calls():
            await run_round(turn, steps, [unwrapped(call) for call in calls])
        if _answered(turn):
            output = await _wind_down(turn, steps, extensions)
            if _answered(turn):
                return output
        if turn.stopping:
            raise Stopped
        await steps.setup()
        await check_limits(turn)
        await drain(turn, "steer")
        await check_repeats(turn)
        for extension in extensions:
            await extension.before_request(turn)
        await ask_model(turn, steps)


def _answered(turn: Turn) -> bool:
    last = turn.conversation.history.last
    return bool(last and last.kind == "response" and not last.message.calls)


async def _open(turn: Turn) -> None:
    conversation, record = turn.conversation, turn.record
    if record.opened:
        return
    if not conversation.progress.started:
        for caveat in turn.setup.config.caveats():
            turn.conversation.warn(caveat)
        await run_hooks(turn, "agent_start")
        conversation.note_started(True)
    await _screen_unanswered(turn)
    last = conversation.history.last
    outcome = await run_hooks(turn, "before_turn", text=last.message.text if last else "")
    if outcome.deny:
        raise AgentlsError("denied", f"A hook refused the turn: {outcome.deny}")
    record.opened = True
    if outcome.prompt:
        await turn.conversation.add_note(outcome.prompt)
    elif turn.setup.hooks:
        await conversation.commit()  # Or they would run again after a crash in the first request.
    if lost := turn.setup.files.discarded():
        await turn.conversation.add_note(
            f"The user closed these without saving your edits: {', '.join(lost)}"
        )


async def _screen_unanswered(turn: Turn) -> None:
    """A rewind, a fork or an import can end on a prompt that the hooks never let through."""
    conversation = turn.conversation
    entries = conversation.history.entries
    if len(entries) < 2 or not has_hook(turn, "before_turn"):
        return
    earlier, own = entries[-2:]
    if earlier.kind == own.kind == "prompt" and (await screen(turn, earlier.message.text)).deny:
        turn.record.base = earlier.parent_id
        await conversation.move_head(earlier.parent_id, carrying=[own])


async def _tell_cut_call(turn: Turn, reply: Entry) -> bool:
    """True if the model may try again."""
    if not (calls := reply.extra.get("cutCalls")):
        return False
    await turn.conversation.add_note(_CUT_CALL.format(tool=calls[-1][:100]))
    return turn.record.count("cut calls") <= MAX_CUT_CALLS


async def _wind_down(turn: Turn, steps: Steps, extensions: Sequence[TurnExtension]) -> Any:
    """The model has answered. Whatever adds to the history here sends it back to work."""
    reply = turn.conversation.history.last
    assert reply
    if reply.extra.get("cutOff"):
        if await _tell_cut_call(turn, reply):
            return None
        message = "The reply reached the model's limit on output tokens."
        raise AgentlsError("limit", message, "max_tokens")
    if turn.stopping:
        return await check_answer(turn, reply.message.text)
    if await drain(turn, "steer", "follow_up"):
        return None
    for extension in extensions:
        await extension.before_end(turn)
    if not _answered(turn):
        return None
    output = await check_answer(turn, reply.message.text)
    if _answered(turn):
        await _ask_stop_hooks(turn, reply.message.text)
    if _answered(turn) and output is None:
        await offer_plan(turn, steps, reply)
    if _answered(turn):
        await drain(turn, "steer", "follow_up")
    return output


async def _ask_stop_hooks(turn: Turn, answer: str) -> None:
    if not (prompt := (await run_hooks(turn, "stop", text=answer)).prompt):
        return
    if turn.record.count("stop") > MAX_STOP_PROMPTS:
        raise AgentlsError(
            "limit",
            f"A stop hook sent the agent back {MAX_STOP_PROMPTS} times, which is the limit.",
        )
    await turn.conversation.add_note(prompt)
