import pytest

from tests.support.cast import write

pytestmark = pytest.mark.editor


async def test_modes_are_offered_cycled_and_remembered_and_a_plan_is_edited(nvim, model, ws):
    model.play([write("a"), write("b"), "Both.", "Step one.", write("c"), "Carried out."])
    await nvim.launch()
    nvim.command("Agent")
    await nvim.shows("ask · code")
    nvim.keys("Write<C-s>")
    await nvim.shows("gm auto")
    nvim.keys("<Esc><C-w>kgm")
    await nvim.shows("Both")
    await nvim.shows("auto · code")

    nvim.keys("i<S-Tab>")
    await nvim.shows("plan · code")
    nvim.keys("Plan<C-s>")
    await nvim.shows("Carry out this plan")
    nvim.keys("<Esc>:Agent next<CR>")
    await nvim.shows("Plan .*ga accept")
    nvim.keys("oStep two.<Esc>gm")
    await nvim.shows("Carried out")
    assert "Step one.\nStep two." in "".join(model.requests[4].prompts)
    assert sorted(path.name for path in ws.glob("?")) == ["a", "b", "c"]

    await nvim.quit()
    await nvim.launch()
    nvim.command("Agent")
    await nvim.shows("plan · code")
