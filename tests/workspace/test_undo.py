"""Undo takes back the agent's work, and only that."""

import os
import shutil
import sqlite3
from contextlib import closing

import pytest

from tests.support.file_calls import PAUSE, Driver, create, edit, paths, run, tree, view
from tests.support.git import git
from tests.support.steps import write


@pytest.mark.parametrize("root", [".", "sub"])
async def test_e13_undo_leaves_the_users_changes_index_and_refs(user, model, ws, root):
    write(ws, {"sub/a": "1\n", "top": "1\n"})
    git(ws, "add", ".")
    git(ws, "commit", "-qm", "First")
    write(ws, {"sub/a": "staged\n"})
    git(ws, "add", ".")
    write(ws, {"sub/a": "uncommitted\n", "top": "2\n", "sub/new": "untracked\n"})
    before = tree(ws)
    agent = await Driver.create(await user.editor(ws / root), model)
    await agent.turn(run("ls"))
    assert (await agent.undo())["changed"] == []
    assert tree(ws) == before
    await agent.turn(create("made", "x"), run("rm -rf a sub/a"))
    await agent.undo()
    assert tree(ws) == before


@pytest.mark.parametrize("repository", [True, False])
async def test_all_that_a_command_does_is_undone_and_redone(user, model, ws, repository):
    if not repository:
        shutil.rmtree(ws / ".git")
    write(ws, dict.fromkeys(["a", "b", "c", "d/e/f", "g/h", "i", "j/k"], "text\r\n"))
    write(ws, {"blob": bytes(range(256))})
    before = tree(ws)
    agent = await Driver.create(await user.editor(ws), model)
    told = await agent.run(
        "set -e; echo more >> a; chmod +x b; ln -sf a c; rm -r d; mv g moved; mkdir -p x/y empty; "
        "echo new > x/y/z; printf '\\0' > blob; rm i; mkdir i; touch i/in; rm -r j; echo file > j"
    )
    assert told == "(no output)"
    after = tree(ws)
    preview = await agent.undo(preview=True)
    assert tree(ws) == after
    assert "-more" in preview["diff"]
    assert await agent.undo() == preview
    assert tree(ws) == before
    await agent.redo()
    assert tree(ws) == after


async def test_e15_the_users_save_during_a_command_stays(agent, editor, ws):
    write(ws, {"theirs": "a\n", "ours": "a\n"})
    await editor.open("theirs")
    await agent.pause_in(f"echo b > ours; {PAUSE}")
    await editor.type("theirs", "saved meanwhile\n")
    await editor.save("theirs")
    await agent.resume()
    result = await agent.undo()
    assert (result["changed"], result["unclear"]) == (["ours"], [])
    assert (ws / "theirs").read_text() == "saved meanwhile\n"
    assert (ws / "ours").read_text() == "a\n"


async def test_changes_between_commands_are_not_the_agents(agent, ws):
    write(ws, {"f": "a\nb\nc\n"})
    agent.start(run("sed -i s/a/A/ f"), run("sed -i s/c/C/ f"))
    await agent.editor.respond(await agent.approval())
    await agent.approval()
    write(ws, {"f": "A\nmine\nc\n", "notes": "mine\n"})
    await agent.finish()
    assert (await agent.undo())["changed"] == ["f"]
    assert (ws / "f").read_text() == "a\nmine\nc\n"


async def test_another_agents_work_during_a_command_stays(agent, editor, model, ws):
    other = await Driver.create(editor, model)
    await agent.pause_in(f"touch before; {PAUSE}; touch after")
    await other.turn(run("touch contested"), create("by_tool", "x"))
    await agent.resume()
    result = await agent.undo()
    assert (result["changed"], paths(result["unclear"])) == (["after", "before"], [])
    assert (ws / "by_tool").exists()
    assert (ws / "contested").exists()


async def test_a_checkout_during_a_command_is_not_undone(agent, ws):
    write(ws, {"f": "first\n"})
    git(ws, "add", ".")
    git(ws, "commit", "-qm", "First")
    write(ws, {"f": "work\n"})
    await agent.pause_in(PAUSE)
    git(ws, "stash", "-q")
    await agent.resume()
    assert (await agent.undo())["changed"] == []
    assert (ws / "f").read_text() == "first\n"


async def test_conflicts_are_reported_and_the_rest_is_undone(agent, ws):
    write(ws, {"f": "a\n\nb\n"})
    await agent.turn(create("f", "A\n\nB\n"), create("new/grown", "x\n"), create("new/plain", ""))
    write(ws, {"f": "A mine\n\nB\n", "new/grown": "x\nmine\n"})
    result = await agent.undo()
    assert (result["changed"], paths(result["conflicts"])) == (
        ["f", "new/plain"],
        ["f", "new/grown"],
    )
    assert (ws / "f").read_text() == "A mine\n\nb\n"
    assert (ws / "new/grown").read_text() == "x\nmine\n"


async def test_what_has_no_copy_is_reported_and_never_made_worse(agent, ws):
    write(
        ws, {".gitignore": "*.cfg\nout/\n", "local.cfg": "1", "only.cfg": "precious", "out/a": ""}
    )
    write(ws, {"big": b"x" * (9 * 2**20)})
    await agent.run("true")
    await agent.run("echo 2 > local.cfg; mv only.cfg moved; echo >> big; touch out/b out/c")
    result = await agent.undo()
    assert paths(result["uncaptured"]) == ["big"]
    assert [(ws / name).read_text() for name in ("local.cfg", "only.cfg")] == ["1", "precious"]


async def test_turns_are_undone_one_by_one_or_by_name(agent, ws):
    write(ws, {"f": "a\n\nb\n"})
    await agent.turn(edit("f", "a", "A"))
    first = agent.result["turnId"]
    await agent.turn(edit("f", "b", "B"))
    await agent.turn(run("mkdir -p __pycache__; touch __pycache__/x.pyc"))
    await agent.undo(turnId=first)
    assert (ws / "f").read_text() == "a\n\nB\n"
    await agent.undo()
    assert (ws / "f").read_text() == "a\n\nb\n"


async def test_a_cancelled_command_can_be_undone(agent, ws):
    await agent.pause_in(f"touch made; {PAUSE}")
    await agent.ask("agent/cancel")
    await agent.editor.event("turn.ended", status="cancelled")
    result = await agent.undo()
    assert (result["changed"], result["uncaptured"]) == (["made"], [])


async def test_a_turn_that_only_destroyed_what_has_no_copy_is_not_passed_over(agent, ws):
    write(ws, {".gitignore": "data/\n", "data/a": b"x" * (9 * 2**20)})
    await agent.turn(create("earlier", ""))
    await agent.run("rm data/a")
    result = await agent.undo()
    assert (result["changed"], paths(result["uncaptured"])) == ([], ["data/a"])


async def test_undo_reaches_the_disk_in_an_editor_that_cannot_save(plain_agent, ws):
    write(ws, {"f": "a\n"})
    await plain_agent.editor.open("f")
    await plain_agent.run("echo b >> f")
    await plain_agent.undo()
    assert plain_agent.editor.buffers["f"] == (ws / "f").read_text() == "a\n"


async def test_undo_drafts_and_what_was_seen_survive_a_crash(own_user, model, ws):
    write(ws, {"f": "a\n", "g": "a\nb\n"})
    editor = await own_user.editor(ws, standalone=True)
    agent = await Driver.create(editor, model)
    drafter = await Driver.create(editor, model, draft=True)
    await agent.turn(view("g"), edit("f", "a", "b"), run("echo c >> f"))
    await drafter.turn(create("drafted", "1\n"), run("echo 2 >> drafted"))
    await own_user.kill_server(editor)

    write(ws, {"g": "a\nb\nmine\n"})
    agent.editor = drafter.editor = await own_user.editor(ws, standalone=True)
    await agent.undo()
    assert (ws / "f").read_text() == "a\n"
    await agent.turn(create("g", "A\nb\n"))
    assert (ws / "g").read_text() == "A\nb\nmine\n"
    assert await drafter.run("cat drafted f") == "1\n2\na"
    await drafter.ask("draft/merge")
    assert (ws / "drafted").read_text() == "1\n2\n"


@pytest.mark.parametrize("move", [("move_file", {"path": "a", "to": "b"}), run("mv a b")])
async def test_a_moved_file_stays_if_it_cannot_go_back(agent, ws, move):
    write(ws, {"a": "precious\n"})
    await agent.turn(move, create("made", "x"))
    write(ws, {"a": "another\n"})
    result = await agent.undo()
    assert (result["changed"], paths(result["conflicts"])) == (["made"], ["a", "b"])
    assert [(ws / name).read_text() for name in "ab"] == ["another\n", "precious\n"]


@pytest.mark.parametrize("source", ["../outside", "node_modules/patched", ".venv/lib/deep"])
async def test_a_file_moved_in_from_an_unwatched_place_stays(agent, ws, source):
    write(ws, {source: "precious", "a": "watched"})
    for name in (source, "a"):
        os.utime(ws / name, (0, 0))
    await agent.run(f"mv {source} moved; mv a b", unsandboxed=source == "../outside")
    result = await agent.undo()
    assert (result["changed"], paths(result["unclear"])) == (["a", "b"], ["moved"])
    assert (ws / "moved").read_text() == "precious"


async def test_a_read_only_file_is_refused_to_edits_but_not_to_undo(agent, editor, ws):
    write(ws, {"f": "a\n"})
    before = tree(ws)
    await agent.run("echo b >> f; chmod 444 f")
    asked = len(editor.events)
    told = await agent.turn(edit("f", "a", "A"), create("f", "A\n"))
    assert all("read-only" in text for text in told)
    assert "approval.requested" not in [event["type"] for event in editor.events[asked:]]
    await agent.undo()
    assert tree(ws) == before


async def test_e15_another_programs_writes_during_a_test_run_stay(agent, ws):
    write(ws, {"theirs": "a\n", "gone": "a\n", "ours": "a\n"})
    await agent.pause_in(f"pytest --version > ours; {PAUSE}")
    write(ws, {"theirs": "saved elsewhere\n", "notes": "new\n"})
    (ws / "gone").unlink()
    await agent.resume()
    result = await agent.undo()
    assert (result["changed"], paths(result["unclear"])) == (["ours"], [])
    assert (ws / "theirs").read_text() == "saved elsewhere\n"


@pytest.mark.parametrize("command", ["rm d/f", "mv d e"])
async def test_a_file_comes_back_behind_its_unsaved_buffer(agent, editor, ws, command):
    write(ws, {"d/f": "a\n"})
    before = tree(ws)
    await editor.open("d/f")
    await editor.type("d/f", "a\nmine\n")
    await agent.run(command)
    assert (await agent.undo())["conflicts"] == []
    assert (tree(ws), editor.buffers["d/f"]) == (before, "a\nmine\n")


async def test_a_root_that_holds_the_daemons_state_leaves_it_alone(own_user, model):
    """To close a second descriptor of a database would release the daemon's locks on it."""
    home = own_user.home
    agent = await Driver.create(await own_user.editor(home), model, policy="allow_all")
    store = "agentls/state/agents.db"
    await agent.turn(run(f"touch made; ls {store} {store}-shm"), view(store), view(f"{store}-shm"))
    with closing(sqlite3.connect(home / store)) as other:
        other.execute("SELECT * FROM agents").fetchall()
    assert (home / f"{store}-wal").exists(), "another reader took itself for the last one"
    result = await agent.undo()
    assert (result["changed"], result["conflicts"], result["uncaptured"]) == (["made"], [], [])
