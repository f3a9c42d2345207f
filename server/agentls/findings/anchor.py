"""Ties a finding to the text that it quotes. Texts are in the plain form, and lines start at 1."""

import re
import time
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

from agentls.tools.base import ToolError
from agentls.workspace.text.diff import Span, split_lines
from agentls.workspace.text.form import plain

MAX_COPIES = 1000
_LINE_NUMBER = re.compile(r"^ *\d+\t", re.MULTILINE)


class Place(NamedTuple):
    line: int
    copies: int
    """How often the file held the quote, so that a fixed finding does not jump to a twin."""
    gone_at: float | None = None


class Anchor(NamedTuple):
    quote: str
    fix: str | None
    place: Place


def anchor(text: str, line: int, old: str | None, new: str | None) -> Anchor:
    """What a model reported, checked against the file. The quote outranks the line."""
    lines = split_lines(text) or [""]
    if not old or not old.strip():
        if not 1 <= line <= len(lines):
            raise ToolError(f"The file has {len(lines)} lines. Quote the text at fault as `old`.")
        # A blank line has nothing to hold on to, so the nearest one with text stands in.
        filled = (number for number, each in enumerate(lines, 1) if each.strip())
        line = min(filled, key=lambda number: (abs(number - line), -number), default=1)
        quote = lines[line - 1].strip()
        return Anchor(quote, None, Place(line, len(_starts(text, quote, None))))
    old, new = plain(old), new and plain(new)
    if old not in text and _LINE_NUMBER.match(old):
        old, new = _LINE_NUMBER.sub("", old), new and _LINE_NUMBER.sub("", new)
    if old not in text:
        old, new = _respaced(text, line, old, new)
    if new == old or not _starts(text, old, new):
        new = None
    starts = _starts(text, old, new)
    return Anchor(old, new, Place(_nearest(starts, line), len(starts)))


def follow(anchored: Anchor, edits: Sequence[Span], text: str | None) -> Place:
    """Where it is after `edits` have led to `text`. None stands for no file."""
    place = anchored.place
    first, last = _moved(place.line, edits)
    starts = [] if text is None else _starts(text, anchored.quote, anchored.fix)
    if len(starts) >= max(place.copies, 1):
        near = starts
    else:
        near = [] if place.gone_at else [start for start in starts if first <= start <= last]
    if near:
        within = [start for start in near if first <= start <= last]
        return Place(_nearest(within or near, place.line if within else first), len(starts))
    return Place(first, place.copies, place.gone_at or time.time())


def _moved(line: int, edits: Sequence[Span]) -> tuple[int, int]:
    """The first and last of the lines that a line has become."""
    shift = 0
    for span in edits:
        if span.start >= line:
            break
        if span.end >= line:
            return span.start + shift + 1, span.start + shift + len(span.lines)
        shift += len(span.lines) - (span.end - span.start)
    return line + shift, line + shift


def _starts(text: str, quote: str, fix: str | None) -> list[int]:
    """The lines on which the quote starts, but for those where the fix already surrounds it."""
    if not quote:
        return [] if text.strip() else [1]
    lead = fix.find(quote) if fix else -1
    starts, line, counted = [], 1, 0
    for match in islice(re.finditer(re.escape(quote), text), MAX_COPIES):
        line, counted = line + text.count("\n", counted, match.start()), match.start()
        if not (fix and 0 <= lead <= counted and text.startswith(fix, counted - lead)):
            starts.append(line)
    return starts


def _nearest(starts: Sequence[int], line: int) -> int:
    return min(starts, key=lambda start: abs(start - line))


def _respaced(text: str, line: int, old: str, new: str | None) -> tuple[str, str | None]:
    """A quote with wrong spaces still shows the place, but its fix may be indented wrongly."""
    if old.strip() in text:
        return old.strip(), new.strip() if new is not None and "\n" not in new.strip() else None
    pattern = r"\s+".join(map(re.escape, old.split()))
    if not (matches := list(islice(re.finditer(pattern, text), 100))):
        raise ToolError("`old` is not in the file. View it, and quote it exactly.")
    return min(matches, key=lambda m: abs(text.count("\n", 0, m.start()) + 1 - line))[0], None
