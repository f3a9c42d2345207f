"""Turns values into text that is safe and short enough to show."""

import json
import re
import time

from agentls.system.display import clip
from agentls_protocol.usage import Context, Usage

# Controls but tab and line feed, what reorders or breaks a line unseen, and lone surrogates.
_ACTIVE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """With each character that a terminal would act on spelt out, as in `\\x1b`."""
    return _ACTIVE.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, limit: int = 200) -> str:
    return clip(" ".join(text.split(maxsplit=limit)[:limit]), limit)


def lines_of(text: str) -> list[str]:
    """Unlike `str.splitlines`, only a line feed ends a line."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def money(usage: Usage) -> str:
    if (cost := usage.cost) is None:
        return "-"
    rest = usage.unpriced_requests
    unpriced = f" + {counted(rest, 'unpriced request')}" if rest else ""
    return f"${cost:,.{4 if 0 < cost < 1 else 2}f}{unpriced}"


def price(usage: Usage) -> str:
    """The cost, or the tokens of a model with no known price."""
    return f"{usage.tokens:,} tok" if usage.cost is None and usage.tokens else money(usage)


def spent(usage: Usage) -> str:
    tokens = counted(usage.tokens, "token")
    cached = f" ({usage.cached_share:.0%} cached)" if usage.cache_read_tokens else ""
    parts = [counted(usage.requests, "request"), tokens + cached]
    return ", ".join(parts if usage.cost is None else [*parts, money(usage)])


def fullness(context: Context | None) -> str:
    if context and context.window:
        return f"context {context.tokens / context.window:.0%} full"
    return f"context {context.tokens:,}" if context else ""


def ago(moment: float) -> str:
    seconds = time.time() - moment
    for unit, length in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds >= length:
            return f"{seconds // length:.0f}{unit} ago"
    return "now"


def readable_json(value: object) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def compact_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
