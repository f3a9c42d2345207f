"""Three-way merge by lines."""

from bisect import bisect_left
from typing import NamedTuple

from agentls.workspace.text.diff import Span, apply_spans, spans, split_lines


class Merged(NamedTuple):
    text: str
    conflicts: int
    """How many of the wanted changes were left out."""


def merge(base: str, current: str, wanted: str) -> Merged:
    """Carry the changes from `base` to `wanted` over to `current`, whose own changes all stay."""
    if current in (base, wanted):
        return Merged(wanted, 0)
    # The final newline is merged apart, so that adding a line does not change the one before.
    was, now, then = (_is_unended(text) for text in (base, current, wanted))
    base, current, wanted = (t + "\n" * _is_unended(t) for t in (base, current, wanted))
    lines = split_lines(base)
    kept = spans(lines, split_lines(current))
    ends = [span.end for span in kept]
    carried, conflicts = [], 0
    for span in spans(lines, split_lines(wanted)):
        first = bisect_left(ends, span.start)
        near = kept[first : bisect_left(ends, span.end + 1) + 1]
        if span in near:
            continue
        if any(_collide(span, other) for other in near):
            conflicts += 1
        else:
            carried.append(span)
    text = apply_spans(base, sorted(kept + carried))
    unended = then if now == was else now
    return Merged(text.removesuffix("\n") if unended else text, conflicts)


def _is_unended(text: str) -> bool:
    return bool(text) and not text.endswith("\n")


def _collide(one: Span, other: Span) -> bool:
    if one.start < other.end and other.start < one.end:
        return True
    if one.end != other.start and other.end != one.start:
        return False
    if one.start == one.end == other.start == other.end:
        return True
    # Neighbours that bring the same line are one change seen twice; both would double it.
    return any(line.strip() for line in set(one.lines) & set(other.lines))
