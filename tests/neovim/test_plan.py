import pytest

from tests.support.model_server import Text, Tokens, ToolCalls

pytestmark = pytest.mark.editor


async def test_the_cursor_goes_out_and_the_plan_and_the_context_come_back(nvim, model, ws):
    (ws / "a.txt").write_text("one\nété\n")
    plan = [{"step": "Read", "status": "completed"}, {"step": "Mend", "status": "in_progress"}]
    answer = Text("Done.", usage=Tokens(10**5, cache_read=10**5))
    model.play([ToolCalls.one("update_plan", plan=plan), answer])
    await nvim.launch("a.txt")
    nvim.keys("j$:Agent<CR>")
    await nvim.shows("What shall we work on")
    nvim.keys("Mend this<C-s>")

    for line in ("✓ Read", "▸ Mend", r"9\d% cached", "context 100.0k"):
        await nvim.shows(line)
    assert "a.txt:2:3" in model.requests[0].prompts[0] and "cursor" not in nvim.chat
