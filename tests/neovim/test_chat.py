import pytest

from tests.neovim.driver import BOTH_VERSIONS
from tests.support.model_server import Answer, Held, Text

pytestmark = pytest.mark.editor


@BOTH_VERSIONS
async def test_an_answer_streams_with_folded_reasoning_and_paths_that_open(nvim, model, ws):
    (ws / "a.txt").write_text("one\ntwo\nthree\n")
    look = Answer(reasoning="Let me look.", calls=[("view_file", {"path": "a.txt"})])
    held = Held(Text(["It is **in", " here**", ": `a.txt:3`."]), after=2)
    model.play([look, held])
    await nvim.launch()
    nvim.command("Agent")
    await nvim.shows("What shall we work on")
    nvim.keys("Where is three?<C-s>")
    await nvim.shows("It is in here$")
    await nvim.shows("1 running")
    held.release()
    await nvim.shows("done · 40 tokens")
    assert "Let me look" not in nvim.chat
    assert nvim.lines("agentls://prompt") == [""]

    nvim.keys("<Esc><C-w>k/Thought<CR>za")
    await nvim.shows("Let me look")
    nvim.keys("/a.txt:3<CR><CR>")
    await nvim.holds("vim.fn.getline('.') == 'three'")
    assert nvim.buffer == "a.txt"
