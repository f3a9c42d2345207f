"""The lifecycle, folders, and what bad messages get."""

import json

import pytest

from tests.support.channels import frame
from tests.support.editor import NO_CAPABILITIES
from tests.support.model_server import Held, ToolCalls


async def raw_error(editor, body):
    count = len(editor.messages)
    editor.channel.send(body)
    replies = await editor.until(lambda: [m for m in editor.messages[count:] if "error" in m])
    return replies[0]["id"], replies[0]["error"]


async def test_requests_out_of_turn_are_refused_and_exit_follows_shutdown(user, ws):
    editor = await user.editor(ws, initialize=False)
    early = await editor.error("agent/list")
    assert (early.code, early.kind) == (-32002, "not_initialized")
    await editor.notify("textDocument/didOpen", textDocument=None)
    assert (await editor.error("initialize", capabilities="all")).kind == "invalid_params"
    wrong = await editor.error("initialize", capabilities={}, initializationOptions={"save": []})
    assert "save" in wrong.message
    assert not editor.notifications

    await editor.initialize()
    assert editor.server["serverInfo"]["name"] == "agentls"
    assert (await editor.error("initialize", capabilities={})).code == -32600
    assert await editor.call("shutdown") is None
    assert (await editor.error("agent/list")).code == -32600
    await editor.notify("exit")
    assert await editor.process.wait() == 0


@pytest.mark.parametrize("standalone", [False, True])
async def test_exit_without_shutdown_is_status_1_and_ends_only_that_client(
    user, editor, ws, standalone
):
    other = await user.editor(ws, standalone=standalone)
    await other.notify("exit")
    assert await other.process.wait() == 1
    assert await editor.call("agent/list") == {"agents": [], "more": False}


async def test_malformed_messages_get_errors_and_the_server_goes_on(editor):
    status = b'"jsonrpc": "2.0", "method": "daemon/status"'
    for body, request_id, kind in [
        (b'{"jsonrpc": "2.0", "id": 1,', None, "parse_error"),
        (b'{"method": "caf\xe9"}', None, "parse_error"),
        (b'{%b, "id": 90, "params": {"x": NaN}}' % status, None, "parse_error"),
        (b"[" * 100_000, None, "parse_error"),
        (b'[{%b, "id": 91}]' % status, None, "invalid_request"),
        (b"null", None, "invalid_request"),
        (b'{"id": 92, "method": "daemon/status"}', 92, "invalid_request"),
        (b'{"jsonrpc": "2.0", "id": "x", "method": 5}', "x", "invalid_request"),
        (b'{%b, "id": {}}' % status, None, "invalid_request"),
        (b'{%b, "id": true}' % status, None, "invalid_request"),
        (b'{"jsonrpc": "2.0", "id": 93, "method": "agent/cancel"}', 93, "invalid_params"),
        (
            b'{"jsonrpc": "2.0", "id": 94, "method": "agent/list", "params": [1]}',
            94,
            "invalid_params",
        ),
    ]:
        answered, error = await raw_error(editor, body)
        assert (answered, error["data"]["kind"]) == (request_id, kind), body[:80]
    editor.send(id="nobody asked", result=None)
    editor.send(id=[], error="nonsense")
    assert (await editor.call("daemon/status"))["clients"] >= 1
    assert "Traceback" not in json.dumps(editor.messages)


async def test_wrong_parameters_name_the_cause(editor):
    agent = await editor.create(policy="read_only")
    for method, params, code, named in [
        ("agent/prompt", {"agentId": agent}, -32602, "content"),
        ("agent/create", {"policy": "anything"}, -32602, "policy"),
        ("agent/create", {"policy": "read_only", "polcy": 1}, -32602, "polcy"),
        ("agent/prompt", {"agentId": "ghost", "content": "hi"}, 1001, "ghost"),
        ("agent/dance", {}, -32601, "agent/dance"),
        ("agent/event", {"type": "notice"}, -32601, "agent/event"),
        ("$/unknown", {}, -32601, "$/unknown"),
        ("textDocument/codeAction", {"textDocument": {"uri": None}}, -32602, "range"),
        ("workspace/executeCommand", {"command": "nope"}, -32602, "agentls.finding.fix"),
    ]:
        error = await editor.error(method, **params)
        assert error.code == code, error
        assert named in error.data["message"]


async def test_faulty_notifications_are_logged_and_unknown_ones_ignored(editor):
    await editor.notify("$/setTrace", value="off")
    await editor.notify("made/up")
    await editor.notify("$/cancelRequest", id=12345)
    await editor.notify("textDocument/didSave")
    await editor.notify("$/cancelRequest", id=[1])
    await editor.sync()
    first, second = (params["message"] for params in editor.received("window/logMessage"))
    assert "didSave" in first
    assert "Invalid parameters" in second


async def test_a_request_sent_as_a_notification_is_carried_out(editor):
    await editor.notify("agent/create", policy="read_only", agentId=editor.ws.parent.name)
    await editor.notification("agent/changed")
    await editor.notify("agent/cancel", agentId="ghost")
    await editor.message("ghost")


async def test_odd_keys_and_a_nested_jsonrpc_member_arrive_as_sent(editor):
    agent = await editor.create(policy="read_only")
    value = {"jsonrpc": "2.0", "class": [{"a-b": None, "src/a.py": "é😀"}], "type_name": "a b"}
    await editor.call("state/set", agentId=agent, key="k", value=value)
    assert (await editor.call("state/get", agentId=agent))["agent"] == {"k": value}


async def test_r2_a_big_message_in_pieces_then_two_in_one_write(editor, ws, model):
    text = "漢字かな\n" * 400_000 + "the end\n"
    (ws / "big.txt").write_text("on disk\n")
    document = {"uri": editor.uri("big.txt"), "languageId": "text", "version": 1, "text": text}
    opened = {"method": "textDocument/didOpen", "params": {"textDocument": document}}
    data = frame(json.dumps({"jsonrpc": "2.0", **opened}, ensure_ascii=False).encode())
    assert len(data) > 5_000_000
    inside = data.index("漢".encode(), 3_000_000) + 1
    for piece in (data[:9], data[9:inside], data[inside:]):
        editor.channel.write(piece)
        await editor.process.stdin.drain()
    request = b'{"jsonrpc": "2.0", "id": "%b", "method": "daemon/status"}'
    editor.channel.write(frame(request % b"one") + frame(request % b"two"))
    await editor.until(lambda: {"one", "two"} <= {m.get("id") for m in editor.messages})

    model.add(ToolCalls.one("search_dir", pattern="the end"), "ok")
    await editor.prompt(await editor.create(policy="read_only"), "go")
    assert "400001" in model.requests[1].results[0]


async def test_cancel_request_cancels_the_turn_and_an_open_id_cannot_be_reused(editor, model):
    model.add(Held())
    agent = await editor.create(policy="read_only")
    call = editor.start("agent/prompt", agentId=agent, content="go")
    await editor.event("turn.started")
    editor.send(id="wait", method="agent/wait", params={"agentId": agent})
    _, error = await raw_error(editor, b'{"jsonrpc": "2.0", "id": "wait", "method": "agent/list"}')
    assert error["code"] == -32600

    await editor.notify("$/cancelRequest", id=call.id)
    assert (await editor.event("turn.ended"))["status"] == "cancelled"
    reply = await editor.take(editor.messages, lambda m: m.get("id") == call.id, "the reply")
    assert reply["error"]["code"] == -32800


async def test_folders_come_and_go(user, ws, tmp_path, model):
    second = tmp_path.resolve() / "sécond one"
    second.mkdir()
    (second / "b.txt").write_text("from the second folder\n")
    editor = await user.editor(ws, folders=[], capabilities=NO_CAPABILITIES)
    assert (await editor.error("agent/create", policy="read_only")).kind == "unknown_workspace"

    folders = [{"uri": second.as_uri(), "name": "second"}, {"uri": "ssh://host/x", "name": "x"}]
    change = "workspace/didChangeWorkspaceFolders"
    await editor.notify(change, event={"added": folders, "removed": []})
    model.add(ToolCalls.one("view_file", path="b.txt"), "ok")
    await editor.prompt(await editor.create(policy="read_only"), "go")
    assert "from the second folder" in model.requests[1].results[0]
    await editor.message("ssh://host/x is not a local folder")

    added = [{"uri": ws.as_uri(), "name": "ws"}]
    await editor.notify(change, event={"added": added, "removed": folders})
    assert (await editor.call("agent/list"))["agents"] == []


@pytest.mark.parametrize("field", ["rootUri", "rootPath"])
async def test_older_ways_to_name_the_folder_and_lua_style_empty_objects(user, ws, field):
    editor = await user.editor(ws, initialize=False)
    root = {field: ws.as_uri() if field == "rootUri" else str(ws)}
    capabilities = {"window": [], "workspace": None, "general": {"positionEncodings": ["latin"]}}
    reply = await editor.call("initialize", capabilities=capabilities, **root)
    assert reply["capabilities"]["positionEncoding"] == "utf-16"
    await editor.create(policy="read_only")
    assert (await editor.call("agent/list"))["agents"][0]["workspace"] == ws.as_uri()


async def test_a_script_needs_no_capabilities_and_no_initialized(user, ws):
    editor = await user.editor(ws, initialize=False)
    await editor.call("initialize", rootUri=ws.as_uri())
    await editor.create(policy="read_only")
    assert len((await editor.call("agent/list"))["agents"]) == 1


async def test_open_requests_are_limited_and_a_cancel_makes_room(editor, model):
    model.add(Held())
    agent = await editor.create(policy="read_only")
    call = editor.start("agent/prompt", agentId=agent, content="go")
    await editor.notification("$/progress")
    for number in range(4095):
        editor.send(id=f"wait {number}", method="agent/wait", params={"agentId": agent})
    assert (await editor.error("daemon/status")).kind == "limit"
    await editor.notify("$/cancelRequest", id=call.id)
    await editor.take(editor.messages, lambda m: m.get("id") == "wait 4094", "the last reply")
    await editor.sync()
