import json
import sys

from tests.support.model_server import ToolCalls
from tests.support.notes_server import PIXEL
from tests.support.processes import exited
from tests.support.project import call_tool, first_request, notices, trust, write
from tests.support.servers import NOTES, journal, notes, with_servers
from tests.support.steps import events


def mcp_tools(request):
    return [name for name in request.tools if "__" in name]


async def test_a_server_from_mcp_json_starts_on_first_use_and_is_shared(editor, model, ws):
    write(ws, ".mcp.json", json.dumps({"mcpServers": {"notes": notes()}}).encode("utf-8-sig"))
    await trust(editor)
    agents = [await editor.create(policy="workspace_only") for _ in range(2)]
    assert mcp_tools(await first_request(editor, model, policy="read_only")) == []
    assert journal(ws, "start") == []

    editor.approve_all()
    for agent in agents:
        ended = await call_tool(editor, model, agent, "notes__echo", text="déjà 😀")
        assert ended["output"] == "déjà 😀"
    assert len(mcp_tools(model.requests[0])) == 9
    assert len(events(editor, "approval.requested")) == 2
    assert len(journal(ws, "start")) == 1 and len(journal(ws, "tools/list")) == 3


async def test_a_broken_entry_in_mcp_json_is_told_and_spares_the_others(editor, model, ws):
    write(ws, ".mcp.json", json.dumps({"mcpServers": {"bad": {"args": []}, "notes": notes()}}))
    await trust(editor)
    assert "notes__echo" in (await first_request(editor, model, policy="workspace_only")).tools
    assert ".mcp.json:1: an MCP server has either a `command` or a `url`" in notices(editor)


async def test_tools_with_odd_schemas_are_offered_and_still_checked(editor, model):
    agent = await with_servers(editor, notes=notes("odd"))
    for tool in ("odd_empty", "odd_absent", "odd_union", "odd_tree"):
        assert (await call_tool(editor, model, agent, f"notes__{tool}", text="a"))["output"] == "a"
    assert "Bad arguments" in (await call_tool(editor, model, agent, "notes__odd_union"))["output"]


async def test_no_call_reaches_a_server_past_the_gate(editor, model, ws):
    agent = await with_servers(editor, "workspace_only", notes=notes())
    assert "$.text" in (await call_tool(editor, model, agent, "notes__echo", text={}))["output"]
    model.play([ToolCalls.one("notes__echo", text="a"), "done"])
    turn = editor.start("agent/prompt", agentId=agent, content="go")
    await editor.respond(await editor.event("approval.requested"), "deny")
    await turn

    rules = [{"allow": "notes/pid"}]
    agent = await with_servers(editor, "read_only", rules, notes=notes())
    assert (await call_tool(editor, model, agent, "notes__echo", text="a"))["status"] != "ok"
    assert mcp_tools(model.requests[0]) == ["notes__pid"]
    assert journal(ws, "tools/call") == []
    assert (await call_tool(editor, model, agent, "notes__pid"))["status"] == "ok"


async def test_a_server_gets_its_own_variables_and_none_of_the_users_keys(user, model, ws):
    editor = await user.editor(ws, env={"NOTES_TOKEN": "t0"})
    (ws / "sub").mkdir()
    entry = notes("${UNSET:-fallback}", "~/a", cwd="sub", env={"TOKEN": "${env:NOTES_TOKEN}"})
    agent = await with_servers(editor, notes=entry, other=notes("${UNSET}"))
    seen = json.loads((await call_tool(editor, model, agent, "notes__env"))["output"])
    assert (seen["TOKEN"], seen["cwd"]) == ("t0", str(ws / "sub"))
    assert seen["args"] == ["fallback", str(user.home / "a")]
    assert not {"OPENAI_API_KEY", "NOTES_TOKEN"} & seen.keys()
    assert "other is not available: the variable UNSET is not set" in notices(editor)


async def test_a_crash_fails_the_call_once_and_the_server_restarts(editor, model, ws):
    agent = await with_servers(editor, notes=notes())
    ended = await call_tool(editor, model, agent, "notes__crash")
    assert ended["status"] == "error" and "status 1" in ended["output"], ended
    assert "out of ink" in ended["output"]
    assert (await call_tool(editor, model, agent, "notes__echo", text="back"))["output"] == "back"
    assert [call["params"]["name"] for call in journal(ws, "tools/call")] == ["crash", "echo"]

    assert "larger than 16 MiB" in (await call_tool(editor, model, agent, "notes__flood"))["output"]
    assert (await call_tool(editor, model, agent, "notes__echo", text="back"))["output"] == "back"
    for start in journal(ws, "start")[:2]:
        await exited(start["pid"])


async def test_a_server_that_cannot_start_costs_one_warning_not_the_turn(editor, model, ws):
    agent = await with_servers(
        editor,
        absent={"command": "no-such-program --stdio"},
        broken=notes("broken"),
        silent=notes("silent", timeout=2),
        notes=notes(),
    )
    assert (await call_tool(editor, model, agent, "notes__echo", text="a"))["output"] == "a"
    absent, broken, silent = sorted(notices(editor).split("\n"))
    assert "No such program: no-such-program" in absent
    assert "NOTES_TOKEN is missing" in broken
    assert "did not start within 2 s" in silent


async def test_a_time_out_cancels_the_call_and_a_second_one_restarts_the_server(editor, model, ws):
    agent = await with_servers(editor, notes=notes(timeout="3s"))
    assert "within 3 s" in (await call_tool(editor, model, agent, "notes__hang"))["output"]
    assert len(journal(ws, "start")) == 1
    await call_tool(editor, model, agent, "notes__hang")
    cancelled = journal(ws, "notifications/cancelled")[0]
    assert cancelled["params"]["requestId"] == journal(ws, "tools/call")[0]["id"]
    assert len(journal(ws, "start")) == 2


async def test_cancelling_a_turn_cancels_the_call_and_keeps_the_server(editor, model, ws):
    agent = await with_servers(editor, notes=notes())
    model.play([ToolCalls.one("notes__hang")])
    turn = editor.start("agent/prompt", agentId=agent, content="go")
    await editor.event("tool.output")
    await editor.call("agent/cancel", agentId=agent)
    assert (await turn)["status"] == "cancelled"
    assert (await call_tool(editor, model, agent, "notes__pid"))["status"] == "ok"
    assert len(journal(ws, "notifications/cancelled")) == len(journal(ws, "start")) == 1


async def test_a_changed_list_reaches_the_next_request(editor, model):
    await call_tool(editor, model, await with_servers(editor, notes=notes()), "notes__grow")
    before, after = model.requests
    assert before.tools == after.tools
    assert "notes__sprout is new" in after.prompts[-1]
    assert "Not available now: notes__echo" in after.prompts[-1]


async def test_tools_are_filtered_and_renamed_and_rules_keep_their_own_names(editor, model):
    entry = notes(
        *("+a.b", "+a/b", "+a" + "x" * 90),
        include=["e*", "pid", "a*"],
        exclude=["env"],
        rename={"echo": "say", "pid": "view_file"},
    )
    agent = await with_servers(editor, "read_only", [{"allow": "1 née/*"}], **{"1 née": entry})
    assert (await call_tool(editor, model, agent, "say", text="hi"))["output"] == "hi"
    names = mcp_tools(model.requests[0])
    assert len(set(names)) == 4 and "_1_n_e__a_b" in names and max(map(len, names)) == 64
    assert model.requests[0].tools.count("view_file") == 1
    assert "view_file is taken" in notices(editor)


async def test_a_large_set_hides_behind_a_search(editor, model):
    many = notes(*(f"+filler_{n}" for n in range(60)), "+createIssue", "+delete_issue")
    rules = [{"deny": "big/delete_issue"}]
    agent = await with_servers(editor, rules=rules, big=many, small=notes(include=["echo"]))
    found = await call_tool(editor, model, agent, "search_tools", query="Issue")
    assert "big__createIssue" in found["output"] and "delete" not in found["output"]
    before, after = map(mcp_tools, model.requests)
    assert before == after == ["small__echo"] and "call_tool" in model.requests[0].tools
    assert (await call_tool(editor, model, agent, "big__filler_7"))["output"] == "filler_7"


async def test_every_kind_of_result_reaches_the_model(editor, model):
    agent = await with_servers(editor, notes=notes())

    async def reply(*content, **more):
        return await call_tool(editor, model, agent, "notes__reply", content=content, **more)

    ended = await reply(
        {"type": "image", "mimeType": "image/png", "data": PIXEL},
        {"type": "image", "mimeType": "image/png", "data": "???"},
        {"type": "audio", "mimeType": "audio/wav", "data": "AAAA"},
        {"type": "resource", "resource": {"uri": "note://1", "text": "INSIDE"}},
        {"type": "resource_link", "uri": "note://2", "name": "Second"},
    )
    assert model.requests[-1].text.count("data:image/png;base64,") == 1
    assert all(word in ended["output"] for word in ("Base64", "audio/wav", "INSIDE", "note://2"))
    text = {"type": "text", "text": '{"n":1}'}
    assert (await reply(structuredContent={"n": 1}))["output"] == '{"n": 1}'
    assert (await reply(text, structuredContent={"n": 1}))["output"] == '{"n":1}'
    assert (await reply(text, isError=True))["status"] == "error"
    assert "not valid" in (await reply({"type": "text"}))["output"]
    assert "no such note" in (await call_tool(editor, model, agent, "notes__reject"))["output"]


async def test_a_projects_changed_server_is_not_restarted(editor, model, ws):
    script = write(ws, "serve.sh", f"exec {sys.executable} -S {NOTES}\n")
    write(ws, ".agentls/config.yaml", "mcp_servers: {notes: {command: sh serve.sh}}")
    await trust(editor)
    crash, echo = ToolCalls.one("notes__crash"), ToolCalls.one("notes__echo", text="a")
    model.play([lambda _: script.write_text("touch ran\n") and crash, echo, "done"])
    await editor.prompt(await editor.create(policy="allow_all"), "go")
    assert not (ws / "ran").exists() and "serve.sh has changed" in notices(editor)


async def test_x3_a_wrapped_server_ends_with_the_standalone_process(user, model, ws):
    wrapped = notes()
    wrapped |= {"command": "sh", "args": ["-c", f"{sys.executable} -S {NOTES} stubborn; true"]}
    for leave in ("close", "kill"):
        editor = await user.editor(ws, standalone=True)
        model.play([ToolCalls.one("notes__hang")])
        agent = await with_servers(editor, notes=wrapped)
        turn = editor.start("agent/prompt", agentId=agent, content="go")
        await editor.event("tool.output")
        turn.cancel()
        await (editor.disconnect() if leave == "close" else user.kill_server(editor))
        await exited(journal(ws, "start")[-1]["pid"])
    assert len(journal(ws, "start")) == 2
