"""However the model came to know a file, writing it whole keeps what the user has added since."""

import pytest

from tests.support.file_calls import Driver, create, edit, run, view
from tests.support.steps import write

WAYS = {
    "cat": run("cat f"),
    "a pipeline": run("sed -n '1,9p' ./f | head"),
    "an edit": edit("f", "b\n", "b\n\n"),
    "a script that wrote it": run("sh make.sh"),
}


@pytest.mark.parametrize("way", WAYS)
async def test_e11_a_file_known_without_view_file(agent, ws, way):
    write(ws, {"f": "a\nb\n", "make.sh": "echo >> f"})
    await agent.turn(WAYS[way])
    known = (ws / "f").read_text()
    write(ws, {"f": known + "mine\n"})
    told = await agent.call("create_file", path="f", content=known.replace("a", "A"))
    assert "mine" in (ws / "f").read_text()
    assert "changed" in told


@pytest.mark.parametrize("touch", [run("wc -l f"), edit("f", "b", "B")])
async def test_e11_touching_a_file_does_not_show_its_unsaved_text(agent, editor, ws, touch):
    write(ws, {"f": "a\nb\n"})
    await editor.open("f")
    await editor.type("f", "a\nb\nmine\n")
    assert "View it first" in (await agent.turn(touch, create("f", "A\n")))[1]
    assert "mine" in editor.buffers["f"]


@pytest.mark.parametrize("move", ["agent/rewind", "agent/fork"])
async def test_e11_after_going_back_a_later_view_does_not_count(agent, editor, model, ws, move):
    write(ws, {"f": "a\nb\n"})
    await agent.turn(view("f"))
    head = (await agent.ask("agent/history"))["head"]
    write(ws, {"f": "a\nb\nmine\n"})
    await agent.turn(view("f"))
    moved = await agent.ask(move, entryId=head)
    if move == "agent/fork":
        agent = Driver(editor, model, moved["agentId"])
    assert "View it first" in await agent.call("create_file", path="f", content="A\nb\n")
    assert (ws / "f").read_text() == "a\nb\nmine\n"
    await agent.turn(view("f"), create("f", "A\n"))
    assert (ws / "f").read_text() == "A\n"
