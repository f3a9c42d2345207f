"""Slash commands in the input box."""

from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


async def test_a_command_is_suggested_and_expanded(window):
    window.write(".claude/commands/triage.md", "---\ndescription: Sort it\n---\nTriage issue $1.")
    window.model.play(["done"])
    box = window.message
    await box.fill("/tri")
    await expect(window.chat.get_by_role("option")).to_contain_text("Sort it")
    await box.press("Tab")
    await expect(box).to_have_value("/triage ")
    await window.send("/triage 42")
    await window.ends()
    assert "Triage issue 42." in window.model.requests[-1].text
