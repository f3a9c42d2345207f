"""Runs an agent's hooks, and applies what they change outside the call itself."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from agentls.agents.ledger import spend_elsewhere
from agentls.agents.setup import Setup, warn
from agentls.agents.state import read_state, set_state
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Notice
from agentls_protocol.extensions import HookCall, HookEvent
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.agents.agent import Agent
    from agentls.agents.turn import Turn

MAX_QUOTED_CHARS = 2000


@dataclass(slots=True)
class Decided:
    deny: str | None = None
    args: Json | None = None
    result: str | None = None
    prompt: str | None = None


def has_hook(turn: "Turn", event: HookEvent) -> bool:
    return any(hooks.wants(event) for hooks in turn.setup.hooks)


async def screen(turn: "Turn", text: str) -> Decided:
    """`before_turn`, for what the user says once the turn runs. A refusal does not end it."""
    decided = await run_hooks(turn, "before_turn", text=text)
    if decided.deny:
        quoted = text if len(text) <= MAX_QUOTED_CHARS else f"{text[:MAX_QUOTED_CHARS]}…"
        message = f"A hook refused your message: {decided.deny}\nNot sent: {quoted}"
        await turn.agent.commit(Notice(turn_id=turn.id, message=message))
    return decided


async def run_hooks(
    turn: "Turn",
    event: HookEvent,
    *,
    tool: str | None = None,
    args: Json | None = None,
    text: str | None = None,
    status: str | None = None,
) -> Decided:
    if not turn.setup.hooks:
        return Decided()
    facts = {"turn_id": turn.id, "trigger": turn.record.trigger, "text": text, "status": status}
    return await run_agent_hooks(turn.agent, turn.setup, event, tool, args, facts)


async def run_agent_hooks(
    agent: "Agent",
    setup: Setup,
    event: HookEvent,
    tool: str | None = None,
    args: Json | None = None,
    facts: Json | None = None,
) -> Decided:
    decided = Decided()
    for hooks in setup.hooks:
        if decided.deny or not hooks.wants(event, tool):
            continue
        call = HookCall(
            event=event,
            agent_id=agent.id,
            workspace=agent.workspace_uri,
            profile=setup.profile.name,
            state=await read_state(agent, merged=True),
            tool=tool,
            args=args if decided.args is None else decided.args,
            **facts or {},
        )
        outcome = await hooks.run(call)
        decided.deny = outcome.deny
        for name in ("args", "result", "prompt"):
            if (value := getattr(outcome, name)) is not None:
                setattr(decided, name, value)
        for spending in outcome.spent:
            await agent.commit(spend_elsewhere(agent, spending))
        for key, value in outcome.state.items():
            try:
                await set_state(agent, "agent", key, value)
            except AgentlsError as error:
                warn(agent, setup, f"A hook's state was not kept: {error.message}")
    return decided
