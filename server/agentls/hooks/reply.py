"""What a hook may answer."""

from pydantic import ValidationError

from agentls_protocol.extensions import HookEvent, HookReply
from agentls_protocol.wire import explain

EFFECTS: dict[HookEvent, tuple[str, ...]] = {
    "before_turn": ("deny", "prompt"),
    "before_request": ("deny", "result"),
    "after_request": ("result",),
    "before_tool": ("deny", "args", "result"),
    "after_tool": ("result",),
    "tool_error": ("result",),
    "compaction": ("result",),
    "stop": ("prompt",),
}
"""Beside `state` and `usage`, which count at every event."""


class HookFailed(Exception):
    """The message completes a sentence that starts with the hook's name."""


def bad_reply(error: ValidationError) -> HookFailed:
    known = ", ".join(HookReply.model_fields)
    return HookFailed(f"gave a bad reply: {explain(error)}. A reply may have: {known}")


def parse_reply(value: object) -> HookReply:
    try:
        reply = HookReply.model_validate({} if value is None else value)
        reply.model_dump_json()
    except ValidationError as error:
        raise bad_reply(error) from None
    except ValueError as error:
        raise HookFailed(f"gave a reply that is not JSON: {error}") from None
    return reply


def for_event(reply: HookReply, event: HookEvent) -> HookReply:
    """What a refusal means where there is nothing left to refuse."""
    if reply.deny is None:
        return reply
    reason = reply.deny.strip() or "A hook refused this."
    if event == "stop":
        return reply.model_copy(update={"deny": None, "prompt": reason})
    if event in ("after_tool", "tool_error"):
        result = f"The call ran, and then a hook objected: {reason}"
        return reply.model_copy(update={"deny": None, "result": result})
    return reply.model_copy(update={"deny": reason})
