"""What a turn changed, and the ways on from an undo that had to leave something."""

import os

import pytest

from tests.support.model_server import ToolCalls
from tests.support.programs import require_sandbox

pytestmark = pytest.mark.editor


def edit(path, old, new):
    return ToolCalls.one("edit_file", path=path, old=old, new=new)


async def test_the_label_follows_the_files_through_a_conflict_and_an_unclear_file(
    nvim, editor, model, ws
):
    require_sandbox()
    for name in ("f", "g", "big"):
        (ws / name).write_text("one\n")
    os.truncate(ws / "big", 2**28)
    shrink = ToolCalls.one("run_command", command="head -1 big > start; rm big")
    edits = [edit("f", "one", "two"), edit("f", "two", "three"), edit("g", "one", "two")]
    model.play([*edits, shrink, "Done."])
    agent = await editor.create(policy="allow_all")
    await editor.prompt(agent, "Work")
    await nvim.launch()
    nvim.command(f"Agent open {agent}")
    await nvim.shows("4 files changed")
    nvim.command("Agent changes")
    await nvim.shows(r"(?s)- one[^\n]*\n[^\n]*\+ three.*\+ start")
    nvim.keys("q")

    (ws / "g").write_text("mine\n")
    nvim.command("Agent undo")
    await nvim.shows("conflict  g")
    await nvim.holds("vim.fn.search('^unclear  start') > 0")
    (ws / "g").write_text("two\n")
    nvim.keys("u")
    await nvim.hides("conflict  g")
    await nvim.shows("no copy  big")
    nvim.keys("q")
    await nvim.shows("4 files changed · 3 undone")
    assert [(ws / name).read_text() for name in "fg"] == ["one\n"] * 2
    assert not (ws / "start").exists()


async def test_undo_in_a_merged_turn_restores_the_real_file(nvim, editor, model, ws):
    (ws / "f").write_text("old\n")
    model.play([edit("f", "old", "new"), "Drafted."])
    agent = await editor.create(policy="workspace_only", draft=True)
    await editor.prompt(agent, "Work")
    await editor.call("draft/merge", agentId=agent)
    await nvim.launch()
    nvim.command(f"Agent open {agent}")
    await nvim.shows("1 file changed")
    nvim.keys("<Esc>")
    nvim.lua("vim.fn.win_gotoid(vim.fn.bufwinid('agentls://chat$'))")
    await nvim.holds("vim.fn.search('1 file changed') > 0")
    nvim.keys("za")
    await nvim.shows("~ f")
    nvim.keys("u")
    await nvim.shows("1 file changed · undone")
    assert (ws / "f").read_text() == "old\n"
