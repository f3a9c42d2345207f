"""Deciding hunks in any order tells the daemon of exactly the text that the review shows."""

import json
import random
import subprocess

import pytest

from agentls.workspace.text.diff import apply_spans, split_lines, text_spans
from tests.support.neovim import LOAD
from tests.support.programs import program

pytestmark = pytest.mark.editor

# Presses a case's keys until the review answers, and reports the answer and the right side.
DRIVER = """
local results = {}
for index, case in ipairs(vim.json.decode(io.read("*a"))) do
  local change = vim.tbl_extend("keep", case.change, { path = "a", uri = "file:///a" })
  change.kind = "edit"
  local function answer(verdict)
    results[index] = { verdict = verdict, shown = table.concat(vim.fn.getline(1, "$"), "\\n") }
  end
  require("agentls.review").open({ id = tostring(index), changes = { change }, answer = answer })
  for _, keys in ipairs(case.keys) do
    if not results[index] then
      vim.cmd.normal(keys)
    end
  end
  assert(results[index], vim.inspect(case))
end
io.write(vim.json.encode(results))
"""


def random_text(rng):
    lines = rng.choices(["a\n", "b\n", "\n", "é😀\n"], k=rng.randrange(9))
    return "".join(lines) + rng.choice(["", "", "a"])


def random_case(rng):
    old, new = random_text(rng), random_text(rng)
    hunks = [
        {"id": number, "oldStart": span.start + 1, "newText": "".join(span.lines)}
        | {"oldText": "".join(split_lines(old)[span.start : span.end])}
        for number, span in enumerate(text_spans(old, new))
    ]
    keys = ["]c" * rng.randrange(3) + rng.choice(["do", "dp"]) for _ in hunks]
    return {"change": {"oldText": old, "newText": new, "hunks": hunks}, "keys": keys}


def test_the_answer_gives_the_text_that_is_shown(tmp_path):
    rng = random.Random(6)
    cases = [case for _ in range(300) if (case := random_case(rng))["keys"]]
    script = tmp_path / "driver.lua"
    script.write_text(LOAD + DRIVER)
    output = subprocess.check_output(
        [program("nvim"), "--clean", "-l", script],
        input=json.dumps(cases),
        env={"HOME": str(tmp_path)},
        text=True,
    )
    for case, result in zip(cases, json.loads(output), strict=True):
        old, verdict = case["change"]["oldText"], result["verdict"]
        spans = text_spans(old, case["change"]["newText"])
        ids = verdict.get("hunks", range(len(spans))) if verdict["decision"] == "allow" else []
        written = apply_spans(old, [spans[number] for number in ids])
        assert "amended" not in verdict, case
        assert written in (result["shown"], result["shown"] + "\n"), case
        if all(keys.endswith("dp") for keys in case["keys"]):
            assert written == case["change"]["newText"], case
        elif all(keys.endswith("do") for keys in case["keys"]):
            assert written == old, case
