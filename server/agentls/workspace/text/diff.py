"""Differences between texts, by whole lines."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from agentls.workspace.text.align import shared_lines

CONTEXT_LINES = 3


class Span(NamedTuple):
    """The old lines from `start` up to `end` become `lines`."""

    start: int
    end: int
    lines: tuple[str, ...]


def split_lines(text: str) -> list[str]:
    """Unlike `str.splitlines`, only a line feed ends a line."""
    *whole, last = text.split("\n")
    return [line + "\n" for line in whole] + ([last] if last else [])


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    length = min(len(one), len(other))
    return next((i for i in range(length) if one[i] != other[i]), length)


def spans(old: Sequence[str], new: Sequence[str]) -> list[Span]:
    head = shared_start(old, new)
    tail = shared_start(old[head:][::-1], new[head:][::-1])
    old, new = old[head : len(old) - tail], new[head : len(new) - tail]
    found: list[Span] = []
    i = j = 0
    for a, b in [*shared_lines(old, new), (len(old), len(new))]:
        if i < a or j < b:
            found.append(Span(head + i, head + a, tuple(new[j:b])))
        i, j = a + 1, b + 1
    return found


def text_spans(old: str, new: str) -> list[Span]:
    return spans(split_lines(old), split_lines(new))


def apply_spans(text: str, chosen: Iterable[Span]) -> str:
    old = split_lines(text)
    lines: list[str] = []
    done = 0
    for span in chosen:
        lines += old[done : span.start]
        lines += span.lines
        done = span.end
    return "".join(lines + old[done:])


def apply_within(old: str, new: str, lines: range) -> str:
    """`old` with those of the changes that lie on these lines of `new`, counted from 0."""
    chosen, shift = [], 0
    for span in text_spans(old, new):
        start = span.start + shift
        shift += len(span.lines) - (span.end - span.start)
        if lines.start <= start and start + len(span.lines) <= lines.stop:
            chosen.append(span)
    return apply_spans(old, chosen)


def unified(name: str, old: str | None, new: str | None) -> str:
    """A patch that `git apply` takes. None stands for no file."""
    if old == new:
        return ""
    lines = split_lines(old or "")
    out = [
        "--- /dev/null\n" if old is None else f"--- a/{name}\n",
        "+++ /dev/null\n" if new is None else f"+++ b/{name}\n",
    ]
    shift = 0
    for group in _groups(spans(lines, split_lines(new or ""))):
        start = done = max(0, group[0].start - CONTEXT_LINES)
        end = min(len(lines), group[-1].end + CONTEXT_LINES)
        growth = sum(len(span.lines) - (span.end - span.start) for span in group)
        old_range, new_range = _range(start, end), _range(start + shift, end + shift + growth)
        out.append(f"@@ -{old_range} +{new_range} @@\n")
        for span in group:
            out += _marked(" ", lines[done : span.start])
            out += _marked("-", lines[span.start : span.end]) + _marked("+", span.lines)
            done = span.end
        out += _marked(" ", lines[done:end])
        shift += growth
    return "".join(out)


def _groups(found: list[Span]) -> list[list[Span]]:
    groups: list[list[Span]] = []
    for span in found:
        if groups and span.start - groups[-1][-1].end <= 2 * CONTEXT_LINES:
            groups[-1].append(span)
        else:
            groups.append([span])
    return groups


def _range(start: int, end: int) -> str:
    return f"{start + 1},{end - start}" if end > start else f"{start},0"


def _marked(mark: str, lines: Sequence[str]) -> list[str]:
    unended = "\n\\ No newline at end of file\n"
    return [mark + line + ("" if line.endswith("\n") else unended) for line in lines]
