"""Claude signs its reasoning with all that came before, and refuses it once that has changed."""

from collections.abc import Sequence

from agentls.conversation.entry import Entry
from agentls.models.types import Message
from agentls.turn.prompt.preamble import Preamble
from agentls_protocol.errors import AgentlsError


def without_outdated_thoughts(
    messages: Sequence[Message], entries: Sequence[Entry], preamble: Preamble
) -> list[Message]:
    """`messages` are those of `entries`."""
    changes = (e.id for e in entries if e.extra.keys() & {"preamble", "spared", "kept"})
    since = max(changes, default=0)
    return [
        _plain(message) if message.native and (preamble.is_new or entry.id < since) else message
        for message, entry in zip(messages, entries, strict=True)
    ]


def refuses_thoughts(error: AgentlsError) -> bool:
    """As when a secret that was found later is now masked in an earlier message."""
    words = error.message.lower()
    signed = "signature" in words or "bound to" in words
    return error.kind == "provider_error" and "thinking" in words and signed


def _plain(reply: Message) -> Message:
    if "plain" not in reply.cache:
        reply.cache["plain"] = Message("assistant", reply.text, calls=reply.calls)
    plain: Message = reply.cache["plain"]
    return plain
