"""Whatever is typed elsewhere, a finding stays on its own line."""

import random

import pytest

from agentls.findings.anchor import anchor, follow
from agentls.workspace.text.diff import text_spans


@pytest.mark.parametrize("seed", range(20))
def test_a_finding_keeps_to_its_line_among_twins(seed):
    chance = random.Random(seed)
    lines = [f"fault({n})\n" if n % 3 == 0 else f"other({n})\n" for n in range(30)]
    own = chance.choice(lines[::3])
    anchored = anchor("".join(lines), lines.index(own) + 1, "fault", None)
    for step in range(40):
        before, at = "".join(lines), chance.randrange(len(lines))
        if chance.random() < 0.6:
            lines.insert(at, f"{chance.choice(['fault', 'other'])}({100 + step})\n")
        elif lines[at] != own:
            del lines[at]
        text = "".join(lines)
        anchored = anchored._replace(place=follow(anchored, text_spans(before, text), text))
        assert (anchored.place.line, anchored.place.gone_at) == (lines.index(own) + 1, None)

    fixed = text.replace(own, "mended\n")
    assert follow(anchored, text_spans(text, fixed), fixed).gone_at
