"""`$/progress` for turns."""

from tests.support.editor import NO_CAPABILITIES
from tests.support.model_server import Held, ToolCalls
from tests.support.rpc import RpcError

CREATE = "window/workDoneProgress/create"


def kinds(editor):
    return [params["value"]["kind"] for params in editor.progress]


async def test_a_turn_reports_each_step_on_a_token_that_the_client_accepted(editor, ws, model):
    (ws / "a.txt").write_text("x\n")
    editor.hold(CREATE)
    model.add(ToolCalls.one("view_file", path="a.txt"), "ok")
    await editor.prompt(await editor.create(policy="read_only", name="reader"), "go")
    assert editor.progress == []

    request = await editor.request(CREATE)
    editor.send(id=request.id)  # A null result, left out.
    await editor.until(lambda: "end" in kinds(editor))
    assert {params["token"] for params in editor.progress} == {request.params["token"]}
    begin, *reports, _ = (params["value"] for params in editor.progress)
    assert (begin["kind"], begin["title"], begin["cancellable"]) == ("begin", "reader", True)
    assert {report["kind"] for report in reports} == {"report"}
    assert any("a.txt" in report["message"] for report in reports)


async def test_a_work_done_token_is_used_instead_and_ends_before_the_reply(editor, model):
    model.add("one", "two")
    agent = await editor.create(policy="read_only")
    for token in ("mine", 0):
        editor.progress.clear()
        await editor.prompt(agent, "go", workDoneToken=token)
        assert {params["token"] for params in editor.progress} == {token}
        assert (kinds(editor)[0], kinds(editor)[-1]) == ("begin", "end")
    await editor.sync()
    assert not editor.received(CREATE)


async def test_no_progress_unless_declared_and_accepted(user, editor, ws, model):
    def refuse(_):
        raise RpcError(-32603, "no")

    silent = await user.editor(ws, capabilities=NO_CAPABILITIES)
    editor.handle(CREATE, refuse)
    model.add("ok")
    await silent.prompt(await silent.create(policy="read_only"), "go")
    await editor.request(CREATE)
    await editor.sync()
    await editor.sync()
    assert editor.progress == silent.progress == silent.requests == []


async def test_a_late_editor_sees_a_running_turn_and_can_cancel_it(user, editor, ws, model):
    model.add(Held())
    call = editor.start("agent/prompt", agentId=await editor.create(profile="ask"), content="go")
    await editor.event("turn.started")
    late = await user.editor(ws, native=False)
    begin = await late.notification("$/progress")
    await late.notify("window/workDoneProgress/cancel", token=begin["token"])
    assert (await call)["status"] == "cancelled"
    await late.until(lambda: kinds(late)[-1] == "end")


async def test_progress_ends_when_its_folder_is_removed(editor, ws, model):
    model.add(Held())
    editor.start("agent/prompt", agentId=await editor.create(profile="ask"), content="go")
    await editor.notification("$/progress")
    event = {"added": [], "removed": [{"uri": ws.as_uri(), "name": "ws"}]}
    await editor.notify("workspace/didChangeWorkspaceFolders", event=event)
    await editor.until(lambda: kinds(editor)[-1] == "end")
