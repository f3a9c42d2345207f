"""Long texts are aligned in pieces, and still as closely as a person would expect."""

import random

import pytest

from agentls.workspace.text.diff import apply_spans, spans

LINES = 12_000
TEXTS = {
    "distinct lines": lambda rng: [f"line {i}\n" for i in range(LINES)],
    "few values": lambda rng: [f"{rng.randrange(20)}\n" for _ in range(LINES)],
    "a repeated block": lambda rng: [f"{i % 7}\n" for i in range(LINES)],
}


@pytest.mark.parametrize("kind", TEXTS)
@pytest.mark.parametrize("every", [4, 300])
def test_scattered_changes_stay_small(kind, every):
    rng = random.Random(3)
    old, new = TEXTS[kind](rng), []
    for i, line in enumerate(old):
        new += [line] if i % every else rng.choice([[], ["new\n"], ["new\n", line]])
    found = spans(old, new)
    assert apply_spans("".join(old), found) == "".join(new)
    assert sum(span.end - span.start for span in found) <= LINES / every
