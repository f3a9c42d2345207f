"""Text from models and files, made short and safe for an editor's messages and menus."""

import re
from collections.abc import Sequence

from agentls.system.display import clip
from agentls_protocol.agents import TurnResult

# Controls but tab and line feed, lone surrogates, and marks that reorder text.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def visible(text: str) -> str:
    return _UNSAFE.sub("\ufffd", text.replace("\r\n", "\n"))


def inert(text: str) -> str:
    """VS Code turns a Markdown link in a message into a button, which may run a command."""
    return visible(text).replace("](", "] (")


def one_line(text: str, width: int = 80) -> str:
    return clip(" ".join(visible(text[: width * 20]).split()), width)


def excerpt(text: str, lines: int, characters: int) -> str:
    """The start of `text`, with a note of how much is left out."""
    text = text.rstrip("\n")
    shown = "\n".join(text[:characters].split("\n")[:lines])
    rest = len(text) - len(shown)
    return visible(shown) + (f"\n… and {rest} more characters" if rest else "")


def listing(names: Sequence[str], limit: int = 5) -> str:
    rest = len(names) - limit
    return ", ".join(names[:limit]) + (f" and {rest} more" if rest > 0 else "")


def ending(result: TurnResult) -> str:
    """What the user must know of a turn besides its answer; mostly nothing."""
    parts = [result.error.message] if result.error else []
    if result.unsaved:
        parts.append(f"Edits are not saved yet in {listing(result.unsaved)}.")
    return " ".join(parts)
