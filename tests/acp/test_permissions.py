"""Approvals, questions and the client's files."""

import pytest

from tests.support.model_server import Held, ToolCalls
from tests.support.rpc import RpcError

FILES = {"fs": {"readTextFile": True, "writeTextFile": True}}


def edit(old, new, path="a.txt"):
    return ToolCalls.one("edit_file", path=path, old=old, new=new)


def view(path="a.txt"):
    return ToolCalls.one("view_file", path=path)


async def test_an_edit_shows_its_diff_and_can_be_undone(acp, model, ws):
    before, after = "-- one\n++ two\nlast", "-- one\n++ two\nend"
    (ws / "a.txt").write_text(before)
    model.play([edit("last", "end"), "Done."])
    session = await acp.new()
    turn = acp.prompt(session, "Edit")
    diff = {"type": "diff", "path": str(ws / "a.txt"), "oldText": before, "newText": after}

    request = await acp.permission()
    assert request.params["toolCall"]["content"][0] == diff
    assert (ws / "a.txt").read_text() == before
    acp.choose(request)
    await turn

    assert (await acp.update("tool_call_update", status="completed"))["content"][0] == diff
    assert (ws / "a.txt").read_text() == after
    await acp.prompt(session, "/undo")
    assert (ws / "a.txt").read_text() == before and "reverted a.txt" in acp.text()
    await acp.prompt(session, "/redo")
    assert (ws / "a.txt").read_text() == after

    (ws / "a.txt").write_text("mine")
    await acp.prompt(session, "/undo")
    assert "No files reverted, 1 left alone." in acp.text()
    await acp.prompt(session, "/undo-skip")
    await acp.prompt(session, "/undo")
    assert "nothing to undo" in acp.text()


async def test_deny_changes_nothing_and_always_is_remembered(acp, model, ws):
    (ws / "a.txt").write_text("0\n")
    model.play([edit("0", "9"), edit("0", "1"), edit("1", "2"), "Done."])
    turn = acp.prompt(await acp.new(), "Edit")

    acp.choose(await acp.permission(), "reject_once")
    await acp.update("tool_call_update", status="failed")
    acp.choose(await acp.permission(), "allow_always")
    await turn

    assert (ws / "a.txt").read_text() == "2\n" and len(acp.requests) == 2


@pytest.mark.parametrize(
    "reply", [None, {"outcome": {"outcome": "selected", "optionId": "yes"}}], ids=["null", "other"]
)
async def test_an_unknown_answer_approves_nothing(acp, editor, model, ws, reply):
    model.play([ToolCalls.one("create_file", path="a.txt", content="x"), "Done."])
    turn = acp.prompt(await acp.new(), "Go")
    acp.reply(await acp.permission(), reply)
    await acp.call("session/list")

    (approval,) = (await editor.call("approval/list"))["approvals"]
    await editor.respond(approval, "deny")

    await turn
    assert not (ws / "a.txt").exists()


async def test_a_request_is_withdrawn_when_another_client_answers(acp, editor, model, ws):
    model.play([ToolCalls.one("create_file", path="a.txt", content="x"), "Done."])
    turn = acp.prompt(await acp.new(), "Go")
    request = await acp.permission()

    await editor.respond((await editor.call("approval/list"))["approvals"][0])

    await turn
    await acp.until(lambda: request.withdrawn)
    assert (ws / "a.txt").read_text() == "x"


async def test_another_clients_turn_is_shown_but_asks_nothing_here(acp, editor, model):
    model.play([ToolCalls.one("create_file", path="a.txt", content="x"), "Done."])
    session = await acp.new()
    editor.approve_all()

    await editor.prompt(session, "From elsewhere")

    await acp.update("agent_message_chunk")
    assert acp.text("user_message_chunk") == "From elsewhere" and not acp.requests


@pytest.mark.parametrize(
    ("forms", "options", "told"),
    [(True, None, "green"), (False, ["red", "blue"], "red"), (False, None, "in your reply")],
)
async def test_a_question_uses_what_the_client_can_show(user, connect, model, forms, options, told):
    arguments = {"question": "Which colour?"} | ({"options": options} if options else {})
    model.play([ToolCalls.one("ask_question", **arguments), "Thanks."])
    acp = await connect(user, capabilities={"elicitation": {"form": {}}} if forms else {})
    acp.allow_all()
    acp.handle("elicitation/create", lambda _: {"action": "accept", "content": {"answer": "green"}})

    await acp.prompt(await acp.new(), "Ask me")

    assert told in model.requests[1].results[0]


async def test_the_clients_unsaved_text_is_read_and_edited(user, connect, model, ws):
    alias = ws.parent / "alias"
    alias.symlink_to(ws)
    (ws / "a.txt").write_text("saved\n")
    acp = await connect(user, capabilities=FILES)
    acp.unsaved[alias / "a.txt"] = "typed\r\nmore\r\n"
    model.play([view(), edit("more", "less"), edit("less", "least"), "Done.", view(), "Seen."])
    acp.allow_all()
    session = await acp.new(cwd=str(alias))

    await acp.prompt(session, "Edit")

    assert "typed" in model.requests[1].results[0]
    assert [p["path"] for p in acp.received("fs/write_text_file")] == [str(alias / "a.txt")] * 2
    assert (ws / "a.txt").read_bytes() == b"typed\r\nleast\r\n"
    acp.unsaved[alias / "a.txt"] = "typed since\n"
    await acp.prompt(session, "Look again")
    assert "typed since" in model.requests[-1].results[-1]


async def test_typing_during_an_approval_is_kept(user, connect, model, ws):
    (ws / "a.txt").write_text("one\n\n\n\ntwo\n")
    model.play([edit("one", "1"), "Done."])
    acp = await connect(user, capabilities=FILES)
    turn = acp.prompt(await acp.new(), "Edit")
    request = await acp.permission()

    acp.unsaved[ws / "a.txt"] = "one\n\n\n\ntwo, typed\n"
    acp.choose(request)

    await turn
    assert (ws / "a.txt").read_text() == "1\n\n\n\ntwo, typed\n"


async def test_the_client_is_not_asked_for_what_it_should_not_handle(user, connect, model, ws):
    (ws.parent / "outside.txt").write_text("outside\n")
    (ws / "latin.txt").write_bytes(b"caf\xe9\nold\n")
    model.play([view("../outside.txt"), view("missing"), edit("old", "new", "latin.txt"), "Done."])
    acp = await connect(user, capabilities=FILES)
    acp.allow_all()

    await acp.prompt(await acp.new(), "Go")

    assert not [request for request in acp.requests if request.method.startswith("fs/")]
    assert (ws / "latin.txt").read_bytes().startswith(b"caf\xe9\n")


async def test_a_failed_read_falls_back_to_disk_and_a_refused_write_stays_refused(
    user, connect, model, ws
):
    def refuse(_):
        raise RpcError(-32603, "no")

    (ws / "a.txt").write_text("saved\n")
    model.play([edit("saved", "edited"), "Done.", view(), "Seen."])
    acp = await connect(user, capabilities=FILES)
    acp.allow_all()
    acp.handle("fs/write_text_file", refuse)
    session = await acp.new()

    await acp.prompt(session, "Edit")
    await acp.update("tool_call_update", status="failed")
    acp.handle("fs/read_text_file", refuse)
    await acp.prompt(session, "Look")

    assert "saved" in model.requests[-1].results[-1]


async def test_another_clients_agent_does_not_go_through_this_client(
    user, connect, editor, model, ws
):
    (ws / "a.txt").write_text("old\n")
    model.play([Held(), edit("old", "new"), "Done."])
    acp = await connect(user, capabilities=FILES)
    session = await acp.new()
    turn = acp.prompt(session, "Wait")
    await model.request()
    editor.approve_all()

    await editor.prompt(await editor.create(policy="workspace_only"), "Edit")

    await acp.notify("session/cancel", sessionId=session)
    await turn
    assert (ws / "a.txt").read_text() == "new\n" and not acp.requests


async def test_a_client_that_only_reads_or_never_saves_loses_nothing(user, connect, model, ws):
    (ws / "clean.txt").write_text("old\n")
    (ws / "a.txt").write_text("saved\n")
    reader = await connect(user, capabilities={"fs": {"readTextFile": True}})
    keeper = await connect(user, capabilities=FILES)
    keeper.handle(
        "fs/write_text_file", lambda p: keeper.unsaved.update({ws / "a.txt": p["content"]})
    )
    for acp in (reader, keeper):
        acp.unsaved[ws / "a.txt"] = "typed\n"
        acp.allow_all()

    model.play([edit("old", "new", "clean.txt"), edit("typed", "edited"), "Done."])
    await reader.prompt(await reader.new(), "Edit")
    await reader.update("tool_call_update", status="failed")
    model.play([edit("typed", "edited"), edit("edited", "twice"), "Done."])
    await keeper.prompt(await keeper.new(), "Edit")

    assert (ws / "clean.txt").read_text() == "new\n" and not reader.received("fs/write_text_file")
    assert (keeper.unsaved[ws / "a.txt"], (ws / "a.txt").read_text()) == ("twice\n", "saved\n")
