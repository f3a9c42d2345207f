"""Agents work on the live buffer, and lose nothing that the user types."""

import asyncio

import pytest

from tests.support.file_calls import Driver, create, edit, run, view
from tests.support.model_server import ToolCalls
from tests.support.steps import write


def sent_edits(editor):
    return [m["edit"]["documentChanges"][0] for m in editor.received("workspace/applyEdit")]


@pytest.mark.parametrize(("encoding", "start"), [("utf-16", 3), ("utf-8", 5), ("utf-32", 2)])
async def test_e6_columns_follow_the_negotiated_encoding(user, ws, model, encoding, start):
    editor = await user.editor(ws, encoding=encoding)
    agent = await Driver.create(editor, model)
    write(ws, {"f": "😀 old"})
    await editor.open("f")
    await agent.turn(edit("f", "old", "NEW"))
    [[change]] = [sent["edits"] for sent in sent_edits(editor)]
    assert [change["range"][end]["character"] for end in ("start", "end")] == [start, start + 3]
    await editor.type("f", "😀 very NEW")
    assert await agent.call("view_file", path="f") == "1\t😀 very NEW"


async def test_e10_reads_searches_and_edits_use_the_unsaved_buffer(any_agent, ws):
    editor = any_agent.editor
    write(ws, {"f": "a\ngone\n"})
    await editor.open("f")
    await editor.type("f", "a\nmine\n")
    await editor.open("sub/unsaved", "mine too\n")
    read, found, listed, named, _ = await any_agent.turn(
        view("f"),
        ("search_dir", {"pattern": "mine|gone"}),
        ("list_dir", {"path": "sub"}),
        ("find_file", {"pattern": "unsaved"}),
        edit("f", "a", "b"),
    )
    assert (read, listed, named) == ("1\ta\n2\tmine", "unsaved", "sub/unsaved")
    assert found == "f:2:mine\nsub/unsaved:1:mine too"
    assert [sent["textDocument"]["version"] for sent in sent_edits(editor)] == [2]
    assert editor.buffers["f"] == "b\nmine\n"
    assert (ws / "f").read_text() == "a\ngone\n"
    assert any_agent.result["unsaved"] == ["f"]


async def test_a_buffer_keeps_its_line_endings_and_its_file_the_bom(agent, editor, ws):
    write(ws, {"f": b"\xef\xbb\xbfa\r\nb\r\n"})
    await editor.open("f")
    await agent.turn(edit("f", "a\nb", "a\nx\nb"))
    assert (ws / "f").read_bytes() == b"\xef\xbb\xbfa\r\nx\r\nb\r\n"
    assert "unsaved" not in agent.result


async def test_a_buffer_that_is_behind_its_file_does_not_count(agent, editor, ws):
    write(ws, {"f": "old\n"})
    await editor.open("f")
    await agent.turn(view("f"))
    write(ws, {"f": "checked out\n"})
    await agent.turn(edit("f", "out", "in"))
    assert editor.buffers["f"] == (ws / "f").read_text() == "checked in\n"


@pytest.mark.parametrize("is_open", [False, True])
async def test_e11_a_stale_whole_file_write_keeps_the_users_line(agent, editor, ws, is_open):
    write(ws, {"f": "one\ntwo\n"})
    await agent.turn(view("f"))
    if is_open:
        await editor.open("f")
        await editor.type("f", "one\ntwo\nmine\n")
    else:
        write(ws, {"f": "one\ntwo\nmine\n"})
    told, _ = await agent.turn(create("f", "ONE\ntwo\n"), create("f", "1\ntwo\n"))
    assert "had changed" in told
    assert "+mine" in told
    assert (editor.buffers["f"] if is_open else (ws / "f").read_text()) == "1\ntwo\nmine\n"


async def test_e11_a_page_tells_the_model_only_of_its_own_lines(agent, ws):
    write(ws, {"f": "one\ntwo\n"})
    await agent.turn(view("f"))
    write(ws, {"f": "shown\ntwo\nmine\n"})
    await agent.turn(("view_file", {"path": "f", "limit": 1}), create("f", "1\ntwo\n"))
    assert (ws / "f").read_text() == "1\ntwo\nmine\n"


async def test_e11_a_file_read_by_command_is_not_overwritten_after_a_save(agent, ws):
    write(ws, {"f": "one\n"})
    agent.start(run("cat f; touch own"), run("true"), create("f", "1\n"), create("own", "1\n"))
    await agent.editor.respond(await agent.approval())
    await agent.approval()
    write(ws, {"f": "one\nmine\n"})
    assert "+mine" in (await agent.finish())[2]
    assert ((ws / "f").read_text(), (ws / "own").read_text()) == ("1\nmine\n", "1\n")


async def test_e11_a_conflicting_whole_file_write_waits_for_a_fresh_view(agent, ws):
    write(ws, {"f": "one\n"})
    await agent.turn(view("f"))
    write(ws, {"f": "one, mine\n"})
    told = await agent.turn(create("f", "1\n"), create("f", "1\n"))
    assert all("Nothing was written" in text and "+one, mine" in text for text in told)
    assert (ws / "f").read_text() == "one, mine\n"
    await agent.turn(view("f"), create("f", "1, mine\n"))
    assert (ws / "f").read_text() == "1, mine\n"


@pytest.mark.parametrize(
    ("call", "typed", "final", "said"),
    [
        (create("f", "A\nb\n"), "a\nb\nmine\n", "A\nb\nmine\n", "That was kept"),
        (edit("f", "a", "A"), "mine\na\nb\n", "mine\nA\nb\n", "That was kept"),
        (edit("f", "a", "A"), "a mine\nb\n", "a mine\nb\n", "Nothing was written"),
    ],
)
async def test_e11_typing_during_an_approval(agent, editor, ws, call, typed, final, said):
    write(ws, {"f": "a\nb\n"})
    await editor.open("f")
    agent.start(view("f"), call)
    await agent.approval()
    await editor.type("f", typed)
    _, told = await agent.finish()
    assert editor.buffers["f"] == final
    assert said in told
    assert "mine" in told
    assert (ws / "f").read_text() == "a\nb\n"


async def test_a_file_that_appears_during_an_approval_is_not_overwritten(agent, ws):
    agent.start(create("f", "agent\n"))
    await agent.approval()
    write(ws, {"f": "mine\n"})
    assert "Nothing was written" in (await agent.finish())[0]
    assert (ws / "f").read_text() == "mine\n"


@pytest.mark.parametrize("quirk", ["claims_success", "replies_before_change"])
async def test_an_edit_overtaken_by_typing_is_sent_again(agent, editor, ws, quirk):
    write(ws, {"f": "a\nb\n"})
    await editor.open("f")
    setattr(editor, quirk, True)

    async def type_first(_):
        editor.before_edit = None
        await editor.type("f", "a\nb\nmine\n")

    editor.before_edit = type_first
    await agent.turn(edit("f", "a\n", "a\nadded\n"))
    assert editor.buffers["f"] == "a\nadded\nb\nmine\n"
    assert (ws / "f").read_text() == "a\nb\n"


async def test_an_edit_that_the_editor_refuses_is_an_error_with_nothing_to_undo(agent, editor, ws):
    write(ws, {"f": "a\n"})
    await editor.open("f")
    editor.handle("workspace/applyEdit", lambda _: {"applied": False})
    assert "refused" in (await agent.turn(edit("f", "a", "b")))[0]
    assert (ws / "f").read_text() == "a\n"
    assert "turnId" not in await agent.undo()


async def test_unsaved_text_is_never_replaced_unseen_moved_or_deleted(agent, editor, ws):
    write(ws, {"f": "a\n"})
    await editor.open("f")
    await editor.type("f", "a\nmine\n")
    told = await agent.turn(
        [create("f", "x"), ("move_file", {"path": "f", "to": "g"}), ("delete_file", {"path": "f"})]
    )
    assert all("unsaved changes" in text for text in told)
    assert (editor.buffers["f"], (ws / "f").read_text()) == ("a\nmine\n", "a\n")


async def test_an_editor_that_takes_no_edits_gets_them_only_through_the_disk(user, ws, model):
    editor = await user.editor(ws, capabilities={"workspace": {}})
    agent = await Driver.create(editor, model)
    write(ws, {"clean": "a\n", "dirty": "a\n"})
    await editor.open("clean")
    await editor.open("dirty", "a\nmine\n")
    *_, seen = await agent.turn(edit("clean", "a", "b"), edit("dirty", "a", "b"), view("clean"))
    assert (seen, (ws / "dirty").read_text()) == ("1\tb", "a\n")
    assert agent.ended[1]["status"] == "error"


async def test_of_two_editors_the_one_with_unsaved_changes_counts(agent, editor, user, ws):
    write(ws, {"f": "a\n"})
    other = await user.editor(ws)
    await other.open("f")
    await other.type("f", "a\ntheirs\n")
    await editor.open("f")
    await agent.turn(edit("f", "a", "b"))
    assert (other.buffers["f"], editor.buffers["f"]) == ("b\ntheirs\n", "a\n")


@pytest.mark.parametrize("is_open", [False, True])
async def test_e12_concurrent_edits_all_land(agent, editor, ws, model, is_open):
    write(ws, {"f": "1\n2\n3\n"})
    if is_open:
        await editor.open("f")
    await agent.turn([edit("f", "1", "one"), edit("f", "3", "three")])
    assert (ws / "f").read_text() == "one\n2\nthree\n"

    calls = [edit("f", "one", "I"), edit("f", "three", "III"), edit("f", "three", "drei")]
    model.play([ToolCalls([call]) for call in calls], default="Done.")
    ids = [await editor.create(policy="workspace_only") for _ in calls]
    turns, approvals = [], []
    for agent_id in ids:
        turns.append(editor.start("agent/prompt", agentId=agent_id, content="Go."))
        approvals.append(await editor.event("approval.requested", agentId=agent_id))
    await asyncio.gather(*map(editor.respond, approvals))
    await asyncio.gather(*turns)
    ended = [await editor.event("tool.ended", agentId=agent_id) for agent_id in ids]
    assert sorted(event["status"] for event in ended) == ["error", "ok", "ok"]
    winner = "III" if ended[1]["status"] == "ok" else "drei"
    assert (ws / "f").read_text() == f"I\n2\n{winner}\n"
