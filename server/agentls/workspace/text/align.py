"""Which lines two texts share, in time that grows about as their length does."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from operator import eq

MAX_EXACT_PAIRS = 4_000_000
"""The best alignment looks at each pair of lines, so longer texts are cut into pieces first."""
WINDOW_LINES = 2000
ANCHOR_HEIGHTS = (1, 8)
MAX_LINES_PER_ANCHOR = 500
"""Anchors any rarer may be lines that moved, and would drag all else out of line."""
MAX_DEPTH = 4

Pair = tuple[int, int]


def shared_lines(old: Sequence[str], new: Sequence[str], depth: int = 0) -> list[Pair]:
    """The places of equal lines, rising on both sides."""
    if set(old).isdisjoint(new):
        return []
    if len(old) * len(new) <= MAX_EXACT_PAIRS:
        return _exact(old, new)
    common = Counter(old) & Counter(new)
    if len(old) == len(new) and sum(map(eq, old, new)) == common.total():
        return [(i, i) for i in range(len(old)) if old[i] == new[i]]  # Nothing matches more.
    for height in ANCHOR_HEIGHTS if depth < MAX_DEPTH else ():
        anchors = _anchors(old, new, height)
        if anchors and len(anchors) * MAX_LINES_PER_ANCHOR >= common.total():
            return list(_between(old, new, anchors, depth + 1))
    return list(_by_windows(old, new))


def _exact(old: Sequence[str], new: Sequence[str]) -> list[Pair]:
    from rapidfuzz.distance import Indel

    blocks = Indel.editops(old, new).as_matching_blocks()
    return [(block.a + i, block.b + i) for block in blocks for i in range(block.size)]


def _anchors(old: Sequence[str], new: Sequence[str], height: int) -> list[Pair]:
    """The most passages that stand once in each text, and in the same order."""
    there = _unique(new, height)
    pairs = [(i, there[key]) for key, i in _unique(old, height).items() if key in there]
    ends: list[int] = []
    lasts: list[int] = []
    earlier: list[int] = []
    for index, (_, j) in enumerate(pairs):
        length = bisect_left(ends, j)
        earlier.append(lasts[length - 1] if length else -1)
        ends[length : length + 1], lasts[length : length + 1] = [j], [index]
    chain, index = [], lasts[-1] if lasts else -1
    while index >= 0:
        chain.append(pairs[index])
        index = earlier[index]
    return chain[::-1]


def _unique(lines: Sequence[str], height: int) -> dict[tuple[str, ...], int]:
    passages = list(zip(*(lines[i:] for i in range(height)), strict=False))
    counts = Counter(passages)
    return {passage: i for i, passage in enumerate(passages) if counts[passage] == 1}


def _between(
    old: Sequence[str], new: Sequence[str], anchors: Sequence[Pair], depth: int
) -> Iterator[Pair]:
    i = j = 0
    for a, b in [*anchors, (len(old), len(new))]:
        if i < a and j < b:
            yield from ((i + x, j + y) for x, y in shared_lines(old[i:a], new[j:b], depth))
        if a < len(old):
            yield a, b
        i, j = a + 1, b + 1


def _by_windows(old: Sequence[str], new: Sequence[str]) -> Iterator[Pair]:
    """For texts that repeat themselves. A window's second half is aligned again with the next."""
    in_old, in_new = set(old), set(new)
    olds = [i for i, line in enumerate(old) if line in in_new]
    news = [j for j, line in enumerate(new) if line in in_old]
    i = j = 0
    while i < len(olds) and j < len(news):
        pairs = _exact(
            [old[at] for at in olds[i : i + WINDOW_LINES]],
            [new[at] for at in news[j : j + WINDOW_LINES]],
        )
        kept = pairs[: WINDOW_LINES // 2]
        yield from ((olds[i + x], news[j + y]) for x, y in kept)
        x, y = kept[-1] if kept else (WINDOW_LINES // 2, WINDOW_LINES // 2)
        i, j = i + x + 1, j + y + 1
