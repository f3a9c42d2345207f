"""Deciding hunks in any order gives the text that was chosen, and the daemon is told just that."""

import json
import random
import subprocess

import pytest

from agentls.workspace.text.diff import apply_spans, split_lines, text_spans
from tests.support.programs import program
from tests.vscode.launch import EXTENSION, installed_modules

pytestmark = pytest.mark.editor

# Takes each case's decisions as the lenses do, and reports the right text and the answer.
DRIVER = """
import { blocksBetween, hunksIn, replaceLines } from "./src/review/hunks";
const cases = JSON.parse(require("node:fs").readFileSync(0, "utf8"));
console.log(JSON.stringify(cases.map(({ change, right, decisions }) => {
  let left = change.oldText;
  for (const [position, accepted] of decisions) {
    const blocks = blocksBetween(change, left, right);
    const block = blocks[position % blocks.length];
    if (!block) break;
    if (accepted) left = replaceLines(left, block.leftStart, block.left, block.right);
    else right = replaceLines(right, block.rightStart, block.right, block.left);
  }
  return { left, right, ids: hunksIn(change, right)?.map(({ id }) => id) ?? null };
})));
"""


def random_text(rng):
    lines = rng.choices(["a\n", "b\n", "c\n", "\n", "é😀\n", "\tx\n"], k=rng.randrange(12))
    return "".join(lines) + rng.choice(["", "", "a", "end"])


def random_case(rng):
    old, new = random_text(rng), random_text(rng)
    hunks = [
        {
            "id": number,
            "oldStart": span.start + 1,
            "oldText": "".join(split_lines(old)[span.start : span.end]),
            "newText": "".join(span.lines),
        }
        for number, span in enumerate(text_spans(old, new))
    ]
    odds = rng.choice([0, 0.5, 1])
    return {
        "change": {"oldText": old, "newText": new, "hunks": hunks},
        "right": new if rng.random() < 0.7 else "typed\n" + new,
        "decisions": [[rng.randrange(100), rng.random() < odds] for _ in range(30)],
        "odds": odds,
    }


def test_any_order_of_decisions_ends_in_the_chosen_text(tmp_path):
    script = tmp_path / "driver.js"
    bundle = [installed_modules() / ".bin/esbuild", "--bundle", "--platform=node"]
    subprocess.run(
        [*bundle, f"--outfile={script}"], input=DRIVER, text=True, cwd=EXTENSION, check=True
    )
    rng = random.Random(6)
    cases = [random_case(rng) for _ in range(2000)]
    output = subprocess.check_output([program("node"), script], input=json.dumps(cases).encode())

    for case, result in zip(cases, json.loads(output), strict=True):
        old, new = case["change"]["oldText"], case["change"]["newText"]
        assert result["left"] == result["right"], case
        if case["odds"] in (0, 1):
            assert result["right"] == (case["right"] if case["odds"] else old), case
        if result["ids"] is None:
            assert case["right"] != new, case  # Only typing makes an amendment.
        else:
            spans = text_spans(old, new)
            assert apply_spans(old, [spans[n] for n in result["ids"]]) == result["right"], case
