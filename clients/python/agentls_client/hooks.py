"""A function as a hook."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase

from agentls_client.tools import invoke
from agentls_protocol.extensions import ClientHook, HookCall, HookEvent, HookReply
from agentls_protocol.wire import Json

HookFunction = Callable[[HookCall], HookReply | Awaitable[HookReply | None] | None]


@dataclass(frozen=True)
class Hook:
    spec: ClientHook
    function: HookFunction

    def wants(self, call: HookCall) -> bool:
        globs = (self.spec.tool or "*").split("|")
        matches = any(fnmatchcase(call.tool or "", glob.strip()) for glob in globs)
        return matches and call.event == self.spec.event


def hook(
    event: HookEvent, *, tool: str | None = None, timeout: float = 30
) -> Callable[[HookFunction], Hook]:
    """The function gets a `HookCall`, and returns a `HookReply`, or None to observe."""
    return lambda function: Hook(ClientHook(event=event, tool=tool, timeout=timeout), function)


def declare(hooks: Sequence[Hook]) -> list[ClientHook]:
    """One for each event, since `hook/call` does not say which of several it means."""
    specs: dict[HookEvent, ClientHook] = {}
    for spec in (hook.spec for hook in hooks):
        if earlier := specs.get(spec.event):
            spec = ClientHook(event=spec.event, timeout=earlier.timeout + spec.timeout)
        specs[spec.event] = spec
    return list(specs.values())


async def run_hooks(hooks: Sequence[Hook], call: HookCall) -> HookReply:
    """In order, each seeing the arguments that the one before left, until one denies."""
    merged: Json = {}
    for hook in hooks:
        if hook.wants(call) and (reply := await invoke(hook.function, call)):
            state = merged.get("state", {}) | (reply.state or {})
            merged |= reply.to_json() | ({"state": state} if state else {})
            if reply.deny is not None:
                break
            if reply.args is not None:
                call = call.model_copy(update={"args": reply.args})
    return HookReply.model_validate(merged)
