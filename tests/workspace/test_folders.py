"""Folders are moved and deleted with the rules, review and undo of each file in them."""

import pytest

from tests.support.file_calls import Driver, tree
from tests.support.steps import write

DELETE = "delete_file", {"path": "pkg"}
MOVE = "move_file", {"path": "pkg", "to": "lib/core"}


@pytest.fixture
def before(ws):
    write(ws, {"pkg/a.py": "a\n", "pkg/deep/b.bin": b"\0b", "other/c": "c\n"})
    (ws / "pkg/a.py").chmod(0o700)
    (ws / "pkg/empty").mkdir()
    (ws / "pkg/link").symlink_to("../other")
    return tree(ws)


@pytest.mark.parametrize("draft", [False, True])
@pytest.mark.parametrize("call", [MOVE, DELETE], ids=["move", "delete"])
async def test_a_folder_goes_whole_and_comes_back(editor, model, ws, before, call, draft):
    agent = await Driver.create(editor, model, draft=draft)
    await agent.turn(call)
    if draft:
        assert tree(ws) == before
        await agent.ask("draft/merge")
    after = {name: entry for name, entry in tree(ws).items() if name != "lib"}
    moved = {name.replace("pkg", "lib/core"): entry for name, entry in before.items()}
    assert after == {n: e for n, e in moved.items() if call is MOVE or not n.startswith("lib")}
    await agent.undo()
    assert tree(ws) == before


async def test_the_reviewer_may_keep_some_files(agent, editor, ws, before):
    agent.start(DELETE)
    approval = await agent.approval()
    others = [c["hunks"][0]["id"] for c in approval["changes"] if c["path"] != "pkg/deep/b.bin"]
    await editor.respond(approval, hunks=others)
    assert await agent.finish() == ["Deleted pkg, except what the user kept: pkg/deep/b.bin."]
    assert set(tree(ws / "pkg")) == {"deep", "deep/b.bin"}


async def test_one_file_that_may_not_go_holds_the_folder(editor, model, ws, before):
    for tool in ("edit_file", "view_file"):
        profile = {"extends": "code", "rules": [{"deny": tool, "path": "*.bin"}]}
        agent = await Driver.create(editor, model, profile=profile)
        told = await agent.turn([DELETE, MOVE])
        assert all("rule" in text and ("b.bin" in text) == (tool == "edit_file") for text in told)
    agent = await Driver.create(editor, model)
    assert "into itself" in await agent.call("move_file", path="pkg", to="pkg/deep/x")
    await editor.open("pkg/a.py")
    await editor.type("pkg/a.py", "typed\n")
    assert all("unsaved changes" in text for text in await agent.turn([DELETE, MOVE]))
    assert tree(ws) == before


async def test_a_large_folder_is_reviewed_as_a_whole_or_refused(agent, editor, ws):
    write(ws, {f"pkg/{n}": "line\n" * 150_000 for n in range(2)})
    write(ws, {f"many/{n}": "" for n in range(1001)})
    before = tree(ws)
    agent.start(DELETE, ("delete_file", {"path": "many"}))
    assert [c["note"] for c in (await agent.approval())["changes"]] == [
        "Deletes a folder of 2 files"
    ]
    assert "over 1,000 entries" in (await agent.finish())[1] and not (ws / "pkg").exists()
    await agent.undo()
    assert tree(ws) == before
