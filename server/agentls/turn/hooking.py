"""Runs an agent's hooks, and applies what they change outside the call itself."""

from dataclasses import dataclass
from typing import Any, Protocol

from agentls.conversation.conversation import Conversation
from agentls.tools.base import Tool
from agentls.turn.step import Setup
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Notice
from agentls_protocol.extensions import HookCall, HookEvent
from agentls_protocol.wire import Json

MAX_QUOTED_CHARS = 2000


class Scope(Protocol):
    """Whose hooks to run: a turn's, a gate's, or those of an agent at rest."""

    @property
    def conversation(self) -> Conversation: ...

    @property
    def setup(self) -> Setup: ...


@dataclass(slots=True)
class Decided:
    deny: str | None = None
    args: Json | None = None
    result: str | None = None
    prompt: str | None = None


def has_hook(scope: Scope, event: HookEvent) -> bool:
    return any(hooks.wants(event) for hooks in scope.setup.hooks)


async def screen(scope: Scope, text: str) -> Decided:
    """`before_turn`, for what the user says once the turn runs. A refusal does not end it."""
    decided = await run_hooks(scope, "before_turn", text=text)
    if decided.deny:
        quoted = text if len(text) <= MAX_QUOTED_CHARS else f"{text[:MAX_QUOTED_CHARS]}…"
        message = f"A hook refused your message: {decided.deny}\nNot sent: {quoted}"
        conversation = scope.conversation
        await conversation.commit(Notice(turn_id=conversation.progress.turn_id, message=message))
    return decided


async def run_hooks(
    scope: Scope,
    event: HookEvent,
    *,
    tool: str | None = None,
    args: Json | None = None,
    text: str | None = None,
    status: str | None = None,
) -> Decided:
    conversation, setup, decided = scope.conversation, scope.setup, Decided()
    record = conversation.progress.open_turn
    for hooks in setup.hooks:
        if decided.deny or not hooks.wants(event, tool):
            continue
        call = HookCall(
            event=event,
            agent_id=conversation.id,
            workspace=conversation.workspace_uri,
            profile=setup.profile.name,
            state=await conversation.state.merged(),
            tool=tool,
            args=args if decided.args is None else decided.args,
            turn_id=record and record.turn_id,
            trigger=record and record.trigger,
            text=text,
            status=status,
        )
        outcome = await hooks.run(call)
        decided.deny = outcome.deny
        for name in ("args", "result", "prompt"):
            if (value := getattr(outcome, name)) is not None:
                setattr(decided, name, value)
        for spending in outcome.spent:
            await conversation.commit(conversation.account.count_elsewhere(spending))
        for key, value in outcome.state.items():
            try:
                await conversation.state.set("agent", key, value)
            except AgentlsError as error:
                conversation.warn(f"A hook's state was not kept: {error.message}")
    return decided


async def run_tool_hooks(
    scope: Scope,
    event: HookEvent,
    tool: Tool[Any] | str,
    args: Json,
    text: str | None = None,
    status: str | None = None,
) -> Decided:
    """The hooks of a call, then of each call that it stands for. An unknown tool is a name."""
    name = tool if isinstance(tool, str) else tool.rule_name
    decided = await run_hooks(scope, event, tool=name, args=args, text=text, status=status)
    if isinstance(tool, str) or not has_hook(scope, event):
        return decided
    for name, part in tool.equivalents(args if decided.args is None else decided.args):
        if decided.deny or (event == "before_tool" and decided.result is not None):
            break
        text = text if decided.result is None else decided.result
        inner = await run_hooks(scope, event, tool=name, args=part, text=text, status=status)
        decided.deny = inner.deny
        decided.result = decided.result if inner.result is None else inner.result
        if inner.args not in (None, part) and not inner.deny:
            decided.deny = f"It changes the arguments of {name}. Call {name} with {list(part)}."
    return decided
