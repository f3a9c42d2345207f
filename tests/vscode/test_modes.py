"""The mode beside the input, and a plan's card."""

from tests.support.cast import write
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


async def test_modes_are_offered_cycled_and_remembered_and_a_plan_is_edited(window):
    mode, message = window.chat.locator(".chooseMode"), window.chat.locator("#message")
    try:
        await window.ask("Write", write("a"), write("b"), "Both.")
        await expect(window.chat.locator(".approval")).to_contain_text("allow writing whole files")
        await window.button("Switch to Auto").click()
        await window.ends()
        await window.new_chat()
        await expect(mode).to_have_text("auto")

        await message.press("Shift+Tab")
        await expect(mode).to_have_text("plan")
        await window.ask("Plan", "Step one.", write("c"), "Carried out.")
        await window.button("Edit").click()
        await window.chat.get_by_role("textbox", name="Plan", exact=True).fill("Step two.")
        await window.button("Accept in Auto").click()
        await window.ends()
        await expect(mode).to_have_text("auto")
        assert "Step two." in "".join(window.model.requests[1].prompts)
        assert sorted(path.name for path in window.ws.glob("?")) == ["a", "b", "c"]
    finally:  # The other tests share this window.
        await window.command("Choose Mode")
        await window.pick("ask")
