"""The turn loop. It takes its next step from the stored history, so it also resumes a turn."""

from typing import Any

from agentls.agents.hooking import run_hooks
from agentls.agents.ledger import spend_interrupted
from agentls.agents.limits import check_limits
from agentls.agents.output import check_answer
from agentls.agents.queues import drain
from agentls.agents.request import ask_model
from agentls.agents.rounds import run_round
from agentls.agents.turn import Turn
from agentls_protocol.errors import AgentlsError

MAX_STOP_PROMPTS = 5


class Stopped(Exception):
    """A graceful stop has reached the end of the round."""


async def run_turn(turn: Turn) -> Any:
    """Returns the structured output, if one was asked for. Raises if the turn does not complete."""
    await turn.prepare()
    if interrupted := spend_interrupted(turn.agent):
        await turn.agent.commit(*interrupted)
    await _open(turn)
    while True:
        if calls := turn.agent.history.open_calls():
            await run_round(turn, calls)
        if _answered(turn):
            output = await _wind_down(turn)
            if _answered(turn):
                return output
        if turn.stopping:
            raise Stopped
        await turn.prepare()
        await check_limits(turn)
        await drain(turn, "steer")
        for extension in turn.runtime.extensions:
            await extension.before_request(turn)
        await ask_model(turn)


def _answered(turn: Turn) -> bool:
    last = turn.agent.history.last
    return bool(last and last.kind == "response" and not last.message.calls)


async def _open(turn: Turn) -> None:
    agent, record = turn.agent, turn.record
    if record.opened:
        return
    if not agent.progress.started:
        for caveat in turn.setup.config.caveats():
            turn.warn(caveat)
        await run_hooks(turn, "agent_start")
        agent.progress.started = True
    last = agent.history.last
    outcome = await run_hooks(turn, "before_turn", text=last.message.text if last else "")
    if outcome.deny:
        raise AgentlsError("denied", f"A hook refused the turn: {outcome.deny}")
    record.opened = True
    if outcome.prompt:
        await turn.note(outcome.prompt)
    elif turn.setup.hooks:
        await agent.commit()  # Or they would run again after a crash in the first request.
    if lost := turn.setup.files.discarded():
        await turn.note(f"The user closed these without saving your edits: {', '.join(lost)}")


async def _wind_down(turn: Turn) -> Any:
    """The model has answered. Whatever adds to the history here sends it back to work."""
    reply = turn.agent.history.last
    assert reply
    if reply.extra.get("cutOff"):
        raise AgentlsError("limit", "The reply reached the model's limit on output tokens.")
    if turn.stopping:
        return await check_answer(turn, reply.message.text)
    if await drain(turn, "steer", "follow_up"):
        return None
    for extension in turn.runtime.extensions:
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
    await turn.note(prompt)
