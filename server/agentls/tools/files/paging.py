"""One page of a long result, within the common limits and with the way to the next."""

from collections.abc import Callable
from typing import NamedTuple

from agentls.tools.base import ToolError
from agentls.tools.truncate import MAX_CHARS, MAX_LINES

PAGE_LINES = MAX_LINES - 10
PAGE_CHARS = MAX_CHARS - 1000


class Page(NamedTuple):
    text: str
    shown: range


def page(total: int, item: Callable[[int], str], offset: int, limit: int | None, unit: str) -> Page:
    """`offset` counts from 1, or from the end if it is negative."""
    start = max(0, total + offset if offset < 0 else offset - 1)
    if start >= total:
        raise ToolError(f"offset is {offset}, but there are only {total} {unit}.")
    wanted = limit if limit and limit > 0 else PAGE_LINES
    shown: list[str] = []
    chars = 0
    for index in range(start, min(total, start + min(wanted, PAGE_LINES))):
        text = item(index)
        chars += len(text) + 1
        if shown and chars > PAGE_CHARS:
            break
        shown.append(text)
    if (end := start + len(shown)) < total:
        shown.append(
            f"[Showing {unit} {start + 1}-{end} of {total}. For more, set offset={end + 1}.]"
        )
    return Page("\n".join(shown), range(start, end))
