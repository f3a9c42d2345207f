"""What the user composed stays whole: queued, edited, stopped or rewound."""

import pytest

from tests.support.model_server import Held

pytestmark = pytest.mark.editor


async def test_a_queued_message_is_held_while_it_is_edited_and_keeps_its_file(nvim, model, ws):
    (ws / "a.txt").write_text("CONTENT\n")
    model.play([held := Held("First."), "Second."])
    await nvim.launch("a.txt")
    nvim.command("Agent chat Go")
    await model.request()
    nvim.command("Agent add a.txt")
    nvim.command("Agent chat Old")
    await nvim.shows(r"queued: Old \+ a.txt")
    nvim.command("Agent queue")
    await nvim.choose("Old")
    await nvim.choose("Edit")
    await nvim.shows("Message: Old")
    held.release()
    await nvim.holds("require('agentls.chat.conversation').agent().status == 'idle'")
    await nvim.answer("Message: Old", "<C-u>New")

    sent = (await model.request(2)).text
    assert "New" in sent and "CONTENT" in sent and "Old" not in sent


async def test_a_stop_returns_the_queue_to_the_prompt(nvim, model, ws):
    (ws / "a.txt").write_text("CONTENT\n")
    model.play([Held(), "Done."])
    await nvim.launch("a.txt")
    nvim.command("Agent chat Go")
    await model.request()
    nvim.command("Agent add a.txt")
    nvim.command("Agent chat Left")
    await nvim.shows("queued: Left")
    nvim.command("Agent followup Then")
    await nvim.shows("queued: Then")
    nvim.command("Agent stop")
    await nvim.has_lines("agentls://prompt", ["Left", "Then"])
    await nvim.hides("queued:")

    nvim.command("Agent chat Other")
    await nvim.shows("Done")
    sent = model.requests[1].text
    assert "CONTENT" in sent and "Left" not in sent and len(model.requests) == 2
