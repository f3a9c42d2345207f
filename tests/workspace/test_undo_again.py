"""An undo that left something can be tried again, and never slips to another turn."""

import os

import pytest

from tests.support.file_calls import Driver, create, edit, paths, run
from tests.support.steps import write

TOO_BIG_TO_COPY = 2**28


def texts(ws, *names):
    return [(ws / name).read_text() for name in names]


@pytest.mark.parametrize("mended", ["B\n", "b\n"], ids=["as the agent had it", "as before"])
@pytest.mark.parametrize("others", [[], [create("made", "x")]], ids=["wholly", "partly"])
async def test_a_blocked_undo_goes_on_with_the_same_turn(agent, ws, others, mended):
    write(ws, {"f": "a\n", "g": "b\n"})
    await agent.turn(edit("f", "a", "A"))
    await agent.turn(edit("g", "b", "x"), edit("g", "x", "B"), *others)
    turn = agent.result["turnId"]
    write(ws, {"g": "mine\n"})

    first = await agent.undo()
    assert first["summary"] == f"{'1 file' if others else 'No files'} reverted, 1 left alone."
    write(ws, {"made": "x"})  # The user's own by now.
    again = await agent.undo()
    assert (again["turnId"], again["changed"], paths(again["conflicts"])) == (turn, [], ["g"])

    write(ws, {"g": mended})
    last = await agent.undo()
    assert (last["turnId"], last["conflicts"]) == (turn, [])
    assert texts(ws, "f", "g", "made") == ["A\n", "b\n", "x"]
    assert (await agent.undo())["changed"] == ["f"]
    assert (await agent.undo())["summary"] == "There is nothing to undo."


async def test_a_file_that_is_partly_undone_can_be_finished_redone_or_skipped(agent, ws):
    write(ws, {"f": "a\n\nb\n", "g": "g\n"})
    await agent.turn(edit("g", "g", "G"))
    await agent.turn(create("f", "A\n\nB\n"))
    turn = agent.result["turnId"]
    write(ws, {"f": "mine\n\nB\n"})
    assert (await agent.undo())["summary"] == "1 file reverted (1 only in part)."
    assert (await agent.ask("agent/diff", turnId=turn))["partlyReverted"] == ["f"]

    assert paths((await agent.redo())["conflicts"]) == ["f"]
    assert texts(ws, "f") == ["mine\n\nB\n"]
    await agent.undo(skip=True)
    assert (await agent.undo())["changed"] == ["g"]

    write(ws, {"f": "A\n\nb\n"})
    assert (await agent.undo(turnId=turn))["conflicts"] == []
    assert texts(ws, "f", "g") == ["a\n\nb\n", "g\n"]


async def test_a_blocked_redo_goes_on_with_the_same_turn(agent, ws):
    write(ws, {"f": "a\n", "g": "b\n"})
    await agent.turn(edit("f", "a", "A"))
    await agent.turn(edit("g", "b", "B"))
    await agent.undo()
    await agent.undo()
    write(ws, {"f": "mine\n"})
    assert paths((await agent.redo())["conflicts"]) == ["f"]
    write(ws, {"f": "a\n"})
    assert (await agent.redo())["changed"] == ["f"]
    assert texts(ws, "f", "g") == ["A\n", "b\n"]


@pytest.mark.parametrize("turns", [1, 2])
async def test_a_possible_last_copy_goes_only_on_the_users_word(agent, ws, turns):
    write(ws, {"big": "precious", "f": "a\n"})
    os.truncate(ws / "big", TOO_BIG_TO_COPY)
    await agent.turn(edit("f", "a", "A"))
    copying = [create("typed", "x"), run("mkdir kept; head -c 8 big > kept/start")]
    if turns == 1:
        await agent.turn(*copying, run("rm big"))
    else:
        await agent.turn(*copying)
        await agent.run("rm big")
        assert paths((await agent.undo())["uncaptured"]) == ["big"]
    result = await agent.undo()
    assert (result["changed"], paths(result["unclear"])) == (["typed"], ["kept/start"])

    wrong = await agent.editor.error("agent/undo", agentId=agent.id, include=["f"])
    assert wrong.kind == "invalid_params"
    assert texts(ws, "kept/start", "f") == ["precious", "A\n"]
    found = await agent.editor.call("undo/next", include=["kept"])
    assert found == {"agentId": agent.id, "turnId": result["turnId"]}
    assert (await agent.undo(include=["kept"]))["changed"] == ["kept/start"]
    assert not (ws / "kept").exists()
    await agent.redo()
    assert texts(ws, "kept/start", "typed", "f") == ["precious", "x", "A\n"]


async def test_the_next_undo_is_the_latest_of_any_agent(agent, editor, model, ws):
    other = await Driver.create(editor, model)
    for one, name in [(agent, "1"), (other, "2"), (agent, "3")]:
        await one.turn(create(name, ""))
    for redo, order in [(False, "321"), (True, "123")]:
        for name in order:
            found = await editor.call("undo/next", redo=redo)
            result = await editor.call("agent/redo" if redo else "agent/undo", **found)
            assert result["changed"] == [name]
        assert await editor.call("undo/next", redo=redo) == {}


async def test_a_rewind_into_a_turn_undoes_what_came_after_that_entry(agent, ws):
    await agent.turn(create("0", ""))
    await agent.turn(create("1", ""), run("touch 2"), create("3", ""))
    await agent.turn(create("4", ""))
    entries = (await agent.ask("agent/history"))["entries"]
    ids = {k: [e["entryId"] for e in entries if e["kind"] == k] for k in ("prompt", "result")}

    for entry, undone in [
        (ids["prompt"][2], [["4"]]),
        (ids["result"][1], [["2", "3"]]),
        (ids["prompt"][1], [["1"]]),
    ]:
        rewound = await agent.ask("agent/rewind", entryId=entry, undoFiles=True)
        assert [result["changed"] for result in rewound["undone"]] == undone
    assert [path.name for path in ws.glob("[0-9]")] == ["0"]


async def test_many_changes_in_a_long_file_leave_room_for_the_users(agent, ws):
    for name, line in [("distinct", "{} {}\n"), ("alike", "{}\n")]:
        lines = [line.format("other" if i % 4 else "word", i) for i in range(70_000)]
        write(ws, {name: "".join(lines)})
        await agent.call("edit_file", path=name, old="word", new="term", all=True)
        lines[30_002] = "mine\n"
        write(ws, {name: "".join(lines).replace("word", "term")})
        assert (await agent.undo())["conflicts"] == []
        assert texts(ws, name)[0].splitlines(keepends=True) == lines


@pytest.fixture
async def drafter(editor, model):
    return await Driver.create(editor, model, draft=True)


async def test_undoing_a_merge_puts_the_work_back_in_the_draft(drafter, ws):
    write(ws, {"f": "a\n\nb\n", "gone": "x\n"})
    deleting = ("delete_file", {"path": "gone"})
    await drafter.turn(create("f", "A\n\nB\n"), create("new/g", "g\n"), deleting)
    whole = (await drafter.ask("draft/diff"))["diff"]
    for hunks in ([0], None):
        await drafter.ask("draft/merge", hunks=hunks)
        await drafter.undo()
        assert texts(ws, "f", "gone") == ["a\n\nb\n", "x\n"]
        assert (await drafter.ask("draft/diff"))["diff"] == whole
    await drafter.redo()
    assert texts(ws, "f", "new/g") == ["A\n\nB\n", "g\n"]
    assert (await drafter.ask("draft/diff"))["changes"] == []


async def test_undoing_a_merged_turn_reaches_the_real_file_and_no_further(drafter, ws):
    write(ws, {"f": "a\n\nb\n\nc\n"})
    await drafter.turn(edit("f", "a", "A"))
    await drafter.turn(edit("f", "b", "B"), edit("f", "c", "C"))
    turn = drafter.result["turnId"]
    assert (await drafter.undo(preview=True))["summary"] == "1 file reverted in the draft."
    await drafter.ask("draft/diff")
    await drafter.ask("draft/merge", hunks=[0, 1])

    for _ in range(2):
        preview = await drafter.undo(turnId=turn, preview=True)
        assert await drafter.undo(turnId=turn) == preview
        assert (preview["summary"], texts(ws, "f")) == ("1 file reverted.", ["A\n\nb\n\nc\n"])
        assert (await drafter.ask("draft/diff"))["changes"] == []
        await drafter.redo(turnId=turn)
        assert texts(ws, "f") == ["A\n\nB\n\nc\n"]
        [left] = (await drafter.ask("draft/diff"))["changes"]
        assert [hunk["newText"] for hunk in left["hunks"]] == ["C\n"]
