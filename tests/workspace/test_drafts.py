"""A draft is a private view, commands included, that hands back one diff."""

import subprocess

import pytest

from tests.support.file_calls import Driver, create, edit, paths, run, tree, view
from tests.support.steps import write


@pytest.fixture
async def drafter(editor, model):
    return await Driver.create(editor, model, draft=True)


async def test_tools_and_commands_share_a_view_that_nobody_else_has(drafter, editor, ws):
    write(ws, {"a": "one\n", "gone": "one\n", "open": "saved\n", "moved": "m\n"})
    await editor.open("open", "unsaved\n")
    before = tree(ws)
    await drafter.turn(
        edit("a", "one", "two"),
        create("new/b", "two\n"),
        ("delete_file", {"path": "gone"}),
        ("move_file", {"path": "moved", "to": "new/"}),
    )
    assert not [event for event in editor.events if event["type"] == "approval.requested"]
    printed, seen, found, listed, named = await drafter.turn(
        run("cat a new/* open; ls; echo two > made; sed -i s/two/three/ a"),
        view("a"),
        ("search_dir", {"pattern": "one|two"}),
        ("list_dir", {}),
        ("find_file", {"pattern": "*", "path": "new"}),
    )
    assert printed.split() == ["two", "two", "m", "unsaved", "a", "new", "open"]
    assert (seen, found) == ("1\tthree", "made:1:two\nnew/b:1:two")
    assert (listed, named) == ("a\nmade\nnew/\nopen", "new/b\nnew/moved")
    assert tree(ws) == before
    assert editor.buffers["open"] == "unsaved\n"

    diff = (await drafter.ask("draft/diff"))["diff"]
    subprocess.run(["git", "apply", "--check"], cwd=ws, input=diff.encode(), check=True)
    result = await drafter.ask("draft/merge")
    assert result == {
        "changed": ["a", "gone", "made", "moved", "new/b", "new/moved"],
        "conflicts": [],
    }
    assert (ws / "a").read_text() == "three\n"
    assert (await drafter.ask("draft/diff"))["changes"] == []
    await drafter.undo()
    assert tree(ws) == before


async def test_files_that_the_draft_has_not_changed_stay_live(drafter, ws):
    write(ws, {"a": "1\n", "b": "1\n"})
    await drafter.run("true")
    write(ws, {"a": "2\n", "sub/c": "3\n"})
    (ws / "b").unlink()
    assert await drafter.run("cat a sub/c; ls") == "2\n3\na\nsub"
    assert (await drafter.ask("draft/diff"))["changes"] == []


async def test_dependencies_are_lent_and_secrets_are_not(drafter, ws):
    write(ws, {".gitignore": "*.log\n", "node_modules/m.js": "lent\n", ".env": "marker\n"})
    before = tree(ws)
    told = await drafter.run(
        "cat node_modules/m.js .env; touch node_modules/x a.log; git status --short"
    )
    assert "lent" in told
    assert "?? .gitignore" in told
    assert "marker" not in told
    assert tree(ws) == before
    assert (await drafter.ask("draft/diff"))["changes"] == []


async def test_a_huge_file_is_lent_read_only(drafter, ws):
    with (ws / "huge").open("wb") as file:
        file.write(b"real\n")
        file.truncate(2**32)
    told = await drafter.run("head -n1 huge; echo x > huge")
    assert told.startswith("real\n")
    assert "Read-only file system" in told
    assert (ws / "huge").stat().st_size == 2**32


async def test_a_merge_takes_the_chosen_hunks_and_keeps_the_rest(drafter, editor, ws):
    write(ws, {"f": "a\nb\nc\nd\n"})
    await drafter.turn(create("f", "A\nb\nc\nD\n"), create("g", "new\n"))
    await editor.open("f", "a\nb\nmine\nc\nd\n")
    changes = (await drafter.ask("draft/diff"))["changes"]
    assert [[hunk["id"] for hunk in change["hunks"]] for change in changes] == [[0, 1], [2]]
    error = await editor.error("draft/merge", agentId=drafter.id, hunks=[3])
    assert error.kind == "invalid_params"
    await drafter.ask("draft/merge", hunks=[1])
    assert editor.buffers["f"] == "a\nb\nmine\nc\nD\n"
    rest = (await drafter.ask("draft/diff"))["diff"]
    assert "+A" in rest
    assert "+D" not in rest
    await drafter.ask("draft/discard")
    assert await drafter.run("ls") == "f"
    assert not (ws / "g").exists()


async def test_drafts_run_side_by_side_and_a_conflict_stays_in_its_draft(
    drafter, editor, model, ws
):
    write(ws, {"f": "a\n", "g": "1\n\n2\n"})
    rival = await Driver.create(editor, model, draft=True)
    await drafter.run("sed -i s/a/first/ f; sed -i s/1/one/ g")
    await rival.run("sed -i s/a/second/ f; sed -i s/2/two/ g")
    await drafter.ask("draft/merge")
    result = await rival.ask("draft/merge")
    assert (result["changed"], paths(result["conflicts"])) == (["g"], ["f"])
    assert ((ws / "f").read_text(), (ws / "g").read_text()) == ("first\n", "one\n\ntwo\n")
    assert paths((await rival.ask("draft/diff"))["changes"]) == ["f"]


async def test_undo_works_inside_a_draft(drafter, ws):
    write(ws, {"f": "a\n"})
    await drafter.turn(edit("f", "a", "b"))
    await drafter.run("echo c >> f; mkdir d; touch d/e")
    await drafter.undo()
    assert await drafter.run("cat f; ls") == "b\nf"
    assert (ws / "f").read_text() == "a\n"


async def test_p7_a_secret_that_is_only_in_a_buffer_stays_out(drafter, editor):
    await editor.open(".env", "K=marker\n")
    assert "marker" not in await drafter.run("cat .env")
    assert (await drafter.ask("draft/diff"))["changes"] == []


async def test_a_command_cannot_draft_configuration(drafter):
    assert "protected" in await drafter.run("mkdir .agentls; touch .agentls/config.yaml made")
    assert [change["path"] for change in (await drafter.ask("draft/diff"))["changes"]] == ["made"]
