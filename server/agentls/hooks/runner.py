"""Runs the hooks of one event in order, and adds their replies up."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from typing import NamedTuple

from pydantic import ValidationError

from agentls.config.configuration import Configuration
from agentls.config.profile import GATES, Hook
from agentls.hooks.command import run_command
from agentls.hooks.plugin import run_plugin
from agentls.hooks.reply import EFFECTS, HookFailed, bad_reply, for_event
from agentls_protocol.errors import AgentlsError
from agentls_protocol.extensions import ClientHook, HookCall, HookEvent, HookReply
from agentls_protocol.usage import Spending
from agentls_protocol.wire import Json

Ask = Callable[[HookCall], Awaitable[HookReply]]

log = logging.getLogger(__name__)


@dataclass(slots=True)
class Outcome:
    deny: str | None = None
    args: Json | None = None
    result: str | None = None
    prompt: str | None = None
    state: Json = field(default_factory=dict)
    """Only the keys that hooks set."""
    spent: list[Spending] = field(default_factory=list)


class _Step(NamedTuple):
    name: str
    timeout: float
    ask: Ask


class Hooks:
    def __init__(
        self,
        hooks: Sequence[Hook],
        client_hooks: Sequence[ClientHook],
        ask_client: Ask,
        config: Configuration,
        env: Mapping[str, str],
        warn: Callable[[str], None],
    ) -> None:
        self._hooks, self._client_hooks, self._ask_client = hooks, client_hooks, ask_client
        self._config, self._env, self._warn = config, env, warn

    def wants(self, event: HookEvent, tool: str | None = None) -> bool:
        hooks: list[Hook | ClientHook] = [*self._hooks, *self._client_hooks]
        return any(_matches(hook, event, tool) for hook in hooks)

    async def run(self, call: HookCall) -> Outcome:
        """Each hook sees what those before it changed. The first refusal ends the round."""
        outcome = Outcome()
        for step in self._steps(call):
            try:
                reply = for_event(await _ask(step, call), call.event)
            except HookFailed as failure:
                message = f"{step.name} {str(failure).rstrip('.')}."
                self._warn(message)
                reply = HookReply(deny=message if call.event in GATES else None)
            call = self._apply(step, reply, call, outcome)
            if outcome.deny is not None:
                break
        return outcome

    def _steps(self, call: HookCall) -> list[_Step]:
        steps = []
        for hook in self._hooks:
            if _matches(hook, call.event, call.tool):
                ask: Ask = partial(run_command, hook, config=self._config, env=self._env)
                name = f"The {call.event} hook `{(hook.plugin or hook.command or '')[:80]}`"
                if hook.plugin:
                    ask = partial(run_plugin, hook.plugin)
                steps.append(_Step(name, hook.timeout, ask))
        # `hook/call` names only the event, so the client is asked once for all of its hooks.
        if waits := [h.timeout for h in self._client_hooks if _matches(h, call.event, call.tool)]:
            steps.append(_Step(f"The client's {call.event} hook", max(waits), self._ask_client))
        return steps

    def _apply(self, step: _Step, reply: HookReply, call: HookCall, outcome: Outcome) -> HookCall:
        """Add the reply to the outcome, and give the call as the next hook should see it."""
        for key in ("deny", "args", "result", "prompt"):
            if (value := getattr(reply, key)) is None:
                continue
            if key not in EFFECTS.get(call.event, ()):
                self._warn(f"{step.name} gave `{key}`, which has no effect at this event.")
            elif key == "prompt" and outcome.prompt:
                outcome.prompt += f"\n\n{value}"
            else:
                setattr(outcome, key, value)
        outcome.state |= reply.state or {}
        outcome.spent += [reply.usage] if reply.usage else []
        return call.model_copy(
            update={
                "state": call.state | outcome.state,
                "args": call.args if outcome.args is None else outcome.args,
                "text": call.text if outcome.result is None else outcome.result,
            }
        )


def _matches(hook: Hook | ClientHook, event: HookEvent, tool: str | None) -> bool:
    if hook.event != event:
        return False
    globs = (hook.tool or "*").split("|")
    return tool is None or any(fnmatchcase(tool, glob.strip()) for glob in globs)


async def _ask(step: _Step, call: HookCall) -> HookReply:
    try:
        async with asyncio.timeout(step.timeout):
            return await step.ask(call)
    except TimeoutError:
        raise HookFailed(f"timed out after {step.timeout:g} s") from None
    except HookFailed:
        raise
    except ValidationError as error:
        raise bad_reply(error) from None
    except AgentlsError as error:
        raise HookFailed(f"failed: {error}") from None
    except Exception as error:
        log.exception("%s failed", step.name)
        raise HookFailed(f"failed: {type(error).__name__}: {error}") from None
