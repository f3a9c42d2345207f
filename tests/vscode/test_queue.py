"""What the user composed stays whole: queued, edited, stopped, rewound or reloaded."""

import base64
import json

from tests.support.model_server import Held
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW

PASTE_IMAGE = """(box) => {
    const clipboardData = new DataTransfer();
    clipboardData.items.add(new File(["PIXELS"], "dot.png", { type: "image/png" }));
    box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
}"""
IMAGE = base64.b64encode(b"PIXELS").decode()


def chips(window):
    return window.chat.locator(".composer .chip:not(.offered)")


async def attach_both(window):
    window.write("chip.txt", "CONTENT\n")
    await window.message.fill("@chip.t")
    await window.chat.get_by_role("option").filter(has_text="chip.txt").click()
    await window.message.evaluate(PASTE_IMAGE)
    await expect(chips(window)).to_have_text(["chip.txt", "dot.png"])


def has_both(request):
    return "CONTENT" in request.text and IMAGE in json.dumps(request.json)


async def test_a_queued_message_is_held_and_whole_while_it_is_edited(window):
    await window.ask("Work", held := Held("First."), "Second.")
    long = "word " * 8000 + "END"
    await attach_both(window)
    await window.send(long, "Alt+Enter")
    row = window.chat.locator(".queue li")
    await expect(row.locator(".chip")).to_have_text(["chip.txt", "dot.png"])
    await expect(row).not_to_contain_text("<file")

    await row.get_by_label("Edit Message").click()
    box = row.get_by_label("Queued message")
    await expect(box).to_have_value(long)
    held.release()
    await window.ends()
    assert len(window.model.requests) == 1
    await box.fill(f"NEW {long}")
    await box.press("Enter")

    await expect(window.turn).to_contain_text("Second.")
    assert f"NEW {long}" in window.model.requests[1].text and has_both(window.model.requests[1])
    await expect(row).to_have_count(0)


async def test_stop_returns_the_queue_to_the_input_and_a_reload_keeps_it(window):
    await window.ask("Work", Held())
    await attach_both(window)
    await window.send("go left")
    await window.send("then rest", "Alt+Enter")
    await expect(window.chat.locator(".queue li")).to_have_count(2)
    await window.button("Stop (Escape)").click()
    await expect(window.message).to_have_value("go left\n\nthen rest")
    await expect(chips(window)).to_have_text(["chip.txt", "dot.png"])
    await expect(window.chat.locator(".queue li")).to_have_count(0)

    await window.command("Reload Window", "Developer")
    await window.page.wait_for_event("load")
    await window.is_connected()
    await expect(chips(window)).to_have_text(["chip.txt", "dot.png"])
    await window.ask("Other", "Done.")
    await window.ends()
    (request,) = window.model.requests
    assert has_both(request) and "go left" not in request.text and "then rest" not in request.text


async def test_a_fork_and_a_rewind_give_the_attachments_back(window):
    await attach_both(window)
    for action in ("Fork from Here", "Rewind to Here"):
        await window.ask("Look", "Seen.")
        await window.ends()
        assert has_both(window.model.requests[0])
        await window.turn.locator(".prompt").hover()
        await window.turn.get_by_label(action).click()
        if action == "Rewind to Here":
            await window.pick("Conversation only")
        await expect(window.message).to_have_value("Look")
        await expect(chips(window)).to_have_text(["chip.txt", "dot.png"])
        await expect(window.chat.locator(".turn")).to_have_count(0)
    for name in ("chip.txt", "dot.png"):
        await window.button(f"Remove {name}").click()


async def test_a_total_says_that_it_leaves_out_a_model_with_no_price(window):
    for text in ("One", "Two"):
        await window.ask(text, "Answer.")
        await window.ends()
    editor = await window.user.editor(window.ws)
    agents = (await editor.call("agent/list"))["agents"]
    latest = max(agents, key=lambda agent: agent["updatedAt"])["agentId"]
    await editor.call("usage/add", agentId=latest, source="priced", cost=0.25)
    await editor.close()
    await expect(window.button("$0.25 + 2 unpriced requests in all")).to_be_visible()
