"""Folders keep their permissions, and a draft keeps its work but not its copy of the project."""

import pytest

from tests.support.file_calls import Driver, run, tree
from tests.support.steps import write


@pytest.mark.parametrize(
    ("call", "draft"),
    [
        (run("rm -r keys"), False),
        (run("mv keys moved"), False),
        (run("rm -r keys; mkdir keys; touch keys/new"), False),
        (("delete_file", {"path": "keys"}), False),
        (("move_file", {"path": "keys", "to": "moved"}), False),
        (("move_file", {"path": "keys", "to": "moved"}), True),
    ],
)
async def test_undo_and_redo_keep_a_folders_permissions(editor, model, ws, call, draft):
    write(ws, {"keys/team/a": "a\n", "keys/b": "b\n"})
    (ws / "keys").chmod(0o700)
    (ws / "keys/team").chmod(0o770)
    before, agent = tree(ws / "keys"), await Driver.create(editor, model, draft=draft)
    await agent.turn(call)
    if draft:
        await agent.ask("draft/merge")
    moved = (ws / "moved").exists()
    await agent.undo()
    assert tree(ws / "keys") == before and (ws / "keys").stat().st_mode & 0o777 == 0o700
    if moved:
        await agent.redo()
        assert tree(ws / "moved") == before and (ws / "moved").stat().st_mode & 0o777 == 0o700


async def test_a_revert_after_review_does_too(agent, ws):
    write(ws, {"keys/team/a": "a\n"})
    (ws / "keys").chmod(0o700)
    (ws / "keys/team").chmod(0o750)
    before = tree(ws)
    await agent.turn(run("rm -r keys"))
    await agent.ask("agent/revert", revision=(await agent.ask("agent/diff"))["revision"])
    assert tree(ws / "keys") == {n[5:]: e for n, e in before.items() if n.startswith("keys/")}
    assert (ws / "keys").stat().st_mode == before["keys"][0]


async def test_an_unmerged_drafts_copy_goes_with_its_daemon(own_user, model, ws):
    write(ws, {"only-one.txt": "old\n"})
    editor = await own_user.editor(ws)
    agent = await Driver.create(editor, model, draft=True)
    await agent.turn(run("echo new >> only-one.txt"))
    assert list(own_user.config_dir.rglob("only-one.txt"))
    await own_user.run("daemon", "stop")
    assert not list(own_user.config_dir.rglob("only-one.txt"))
    agent = Driver(await own_user.editor(ws), model, agent.id)
    assert await agent.turn(run("cat only-one.txt")) == ["old\nnew"]
    assert (ws / "only-one.txt").read_text() == "old\n"
