from tests.support.model_server import Text, Tokens, ToolCalls
from tests.vscode.window import IN_THE_WINDOW, expect

pytestmark = IN_THE_WINDOW


async def test_the_cursor_goes_out_and_the_plan_and_the_context_come_back(window):
    window.write("a.txt", "one\n")
    await window.open("a.txt")
    plan = [{"step": "Read", "status": "completed"}, {"step": "Mend", "status": "in_progress"}]
    answer = Text("Done.", usage=Tokens(10**5, cache_read=10**5))

    await window.ask("Mend this", ToolCalls.one("update_plan", plan=plan), answer)
    await window.ends()

    await expect(window.turn.get_by_role("listitem")).to_have_text(["Read", "Mend"])
    await expect(window.chat.locator(".status .context")).to_have_text("Context 100K")
    assert "a.txt:1:1" in window.model.requests[0].prompts[0]
