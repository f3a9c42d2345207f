"""An image or PDF that the provider refuses is left out, or it would fail every later request."""

from dataclasses import replace

from agentls.models.errors import is_outage
from agentls.models.types import Message, Text
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError


def messages_to_send(turn: Turn) -> list[Message]:
    history = turn.conversation.history
    if not turn.unattached:
        return history.messages
    return [_bare(e.message) if e.id <= turn.unattached else e.message for e in history.entries]


def leave_out_attachments(turn: Turn, error: AgentlsError) -> bool:
    """First those of earlier turns, then all. False if that cannot be the cure for `error`."""
    # llama.cpp refuses an image with a 500.
    refused = error.kind == "provider_error" and (not is_outage(error) or "image" in error.message)
    sent = [e.id for e in turn.conversation.history.entries if e.message.attachments]
    if (
        error.reason
        or not refused
        or not (sent := [number for number in sent if number > turn.unattached])
    ):
        return False
    earlier = min(sent) <= turn.record.base
    turn.unattached = turn.record.base if earlier else turn.conversation.progress.head
    which = "the attachments of earlier turns" if earlier else "its attachments"
    turn.conversation.warn(f"{error.message} The request is sent again without {which}.")
    return True


def _bare(message: Message) -> Message:
    """A copy even if it has no attachment: a round's results are cached with the last of them."""
    if message.role == "assistant":
        return message
    notes = [
        f"[The attachment {one.name or one.media_type} is left out: the provider refused it.]"
        for one in message.attachments
    ]
    return replace(message, parts=(Text("\n".join([message.text, *notes])),))
