"""A three-way merge that keeps both sides of each collision, for somebody to choose from."""

from collections.abc import Callable

from agentls.workspace.text.diff import Span, apply_spans, spans, split_lines
from agentls.workspace.text.merge import merge

OPENING = "<<<<<<< workspace (agentls)\n"
Settle = Callable[[str, str], str]
"""From the current lines and the wanted ones, those that take their place."""


def merge_with(base: str, current: str, wanted: str, settle: Settle) -> str:
    if not (merged := merge(base, current, wanted)).conflicts:
        return merged.text
    unended = not current.endswith("\n") if current else not wanted.endswith("\n")
    lines, mine, theirs = (_ended(text) for text in (base, current, wanted))
    both = [(s, True) for s in spans(lines, mine)] + [(s, False) for s in spans(lines, theirs)]
    # Changes that overlap or touch form one region, which is merged on its own.
    regions: list[list[tuple[Span, bool]]] = []
    reach = -1
    for span, is_mine in sorted(both):
        if span.start > reach:
            regions.append([])
        regions[-1].append((span, is_mine))
        reach = max(reach, span.end)
    text = apply_spans("".join(lines), (_settled(lines, region, settle) for region in regions))
    return text.removesuffix("\n") if unended else text


def take_wanted(current: str, wanted: str) -> str:
    return wanted


def mark_both(current: str, wanted: str) -> str:
    return f"{OPENING}{current}=======\n{wanted}>>>>>>> draft\n"


def _ended(text: str) -> list[str]:
    return split_lines(text + "\n" if text and not text.endswith("\n") else text)


def _settled(lines: list[str], region: list[tuple[Span, bool]], settle: Settle) -> Span:
    start, end = region[0][0].start, max(span.end for span, _ in region)
    base = "".join(lines[start:end])

    def side(mine: bool) -> str:
        own = (span for span, is_mine in region if is_mine == mine)
        return apply_spans(base, (Span(s.start - start, s.end - start, s.lines) for s in own))

    current, wanted = side(True), side(False)
    merged = merge(base, current, wanted)
    return Span(start, end, (settle(current, wanted) if merged.conflicts else merged.text,))
