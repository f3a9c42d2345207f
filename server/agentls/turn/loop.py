"""The turn loop. It takes its next step from the stored history, so it also resumes a turn."""

from collections.abc import Sequence
from typing import Any

from agentls.turn.extension import TurnExtension
from agentls.turn.gate.rounds import run_round
from agentls.turn.hooking import run_hooks
from agentls.turn.limits import check_limits
from agentls.turn.output import check_answer
from agentls.turn.queued import drain
from agentls.turn.request import ask_model
from agentls.turn.step import Steps
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError

MAX_STOP_PROMPTS = 5


class Stopped(Exception):
    """A graceful stop has reached the end of the round."""


async def run_turn(turn: Turn, steps: Steps, extensions: Sequence[TurnExtension]) -> Any:
    """Returns the structured output, if one was asked for. Raises if the turn does not complete."""
    await steps.setup()
    await turn.conversation.account.settle_lost_request()
    await _open(turn)
    while True:
        if calls := turn.conversation.history.open_calls():
            await run_round(turn, steps, calls)
        if _answered(turn):
            output = await _wind_down(turn, extensions)
            if _answered(turn):
                return output
        if turn.stopping:
            raise Stopped
        await steps.setup()
        await check_limits(turn)
        await drain(turn, "steer")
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


async def _wind_down(turn: Turn, extensions: Sequence[TurnExtension]) -> Any:
    """The model has answered. Whatever adds to the history here sends it back to work."""
    reply = turn.conversation.history.last
    assert reply
    if reply.extra.get("cutOff"):
        raise AgentlsError("limit", "The reply reached the model's limit on output tokens.")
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
