"""Old tool output makes way for new. Only what the model is sent changes, not what is stored."""

from collections.abc import Sequence
from dataclasses import replace

from agentls.conversation.entry import Entry
from agentls.models.types import Text

NOTE = "Old tool output was cleared to save room. Make a call again if you need its result."
MIN_CHARS = 300
_CLEARED = "[Cleared to save room.]"
_LASTING = ("ask_question", "load_skill", "search_tools", "start_subagent", "explore")
"""Their results are instructions, or cannot be had again by a cheap call."""


def cleared(entries: Sequence[Entry], spared: int) -> list[Entry]:
    """All but the last `spared`: a count, which holds in a fork too, where ids differ."""
    split = max(len(entries) - spared, 0)
    return [*map(_cleared, entries[:split]), *entries[split:]]


def _cleared(entry: Entry) -> Entry:
    message = entry.message
    large = message.attachments or len(message.text) > MIN_CHARS
    if entry.kind != "result" or not large or message.tool in _LASTING:
        return entry
    return replace(entry, message=replace(message, parts=(Text(_CLEARED),)))
