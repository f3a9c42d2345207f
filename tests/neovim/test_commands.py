"""Slash commands in the prompt."""

import pytest

from tests.support.project import write

pytestmark = pytest.mark.editor


async def test_a_command_is_completed_and_expanded(nvim, model, ws):
    write(ws, ".claude/commands/triage.md", "Triage issue $1.")
    model.play(["done"])
    await nvim.launch()
    nvim.command("Agent chat")
    await nvim.shows("What shall we work on")
    nvim.keys("/tri<C-x><C-o>")
    await nvim.has_lines("agentls://prompt", ["/triage"])
    nvim.keys(" 42<C-s>")
    assert "Triage issue 42." in (await model.request()).text
    await nvim.shows("/triage 42")
