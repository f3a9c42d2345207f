"""Every event and reply, from commands and from plugins, which both run `sample_plugin.py`."""

import asyncio
import json
import os
import shlex
import sys
from pathlib import Path
from typing import get_args

import pytest

from agentls_protocol.extensions import HookEvent
from tests.support.model_server import ToolCalls
from tests.support.processes import exited
from tests.support.project import call_tool, notices, trust, write
from tests.support.steps import events
from tests.support.user import User, stop_daemon

PLUGINS = Path(__file__).with_name("plugins")


@pytest.fixture(scope="module")
def plugin_home(tmp_path_factory):
    """A daemon that has the sample plugin installed."""
    home = tmp_path_factory.mktemp("home").resolve()
    yield home
    stop_daemon(home)


@pytest.fixture
async def user(plugin_home, tmp_path_factory, model):
    user = User(plugin_home, tmp_path_factory.mktemp("logs"), model.url)
    user.env["PYTHONPATH"] = str(PLUGINS)
    yield user
    await user.close()


@pytest.fixture(params=["command", "plugin"])
def hooked(request, editor, ws):
    """Makes an agent whose hooks note each call, and give these replies by event."""
    script = shlex.join([sys.executable, "-S", str(PLUGINS / "sample_plugin.py")])
    how = {request.param: "scripted" if request.param == "plugin" else script}

    async def create(**replies):
        write(ws, "replies.json", json.dumps(replies))
        hooks = [{"event": event, **how} for event in replies]
        return await editor.create(profile={"extends": "code", "hooks": hooks})

    return create


def calls(ws):
    return [json.loads(line) for line in (ws / "calls").read_text().splitlines()]


def with_hooks(editor, *hooks, **create):
    return editor.create(profile={"extends": "ask", "hooks": list(hooks)}, **create)


def answering(event, **reply):
    return {"event": event, "command": f"echo {shlex.quote(json.dumps(reply))}"}


async def test_every_event_is_told_in_order(hooked, editor, model, ws):
    write(ws, "a.txt", "CONTENT\n" * 300)
    agent = await hooked(**dict.fromkeys(get_args(HookEvent)))
    views = ToolCalls.one("view_file", path="a.txt"), ToolCalls.one("view_file", path="absent")
    model.play([*views, "ANSWER"], default="SUMMARY")
    await editor.prompt(agent, "PROMPT")
    await editor.call("agent/compact", agentId=agent)
    await editor.call("agent/delete", agentId=agent)
    request = ["before_request", "after_request"]
    assert [call["event"] for call in calls(ws)] == [
        *("agent_start", "before_turn"),
        *(*request, "before_tool", "after_tool"),
        *(*request, "before_tool", "tool_error"),
        *(*request, "stop", "after_turn", "compaction", "agent_end"),
    ]
    last = {call["event"]: call for call in calls(ws)}
    assert {(call["agentId"], call["profile"]) for call in calls(ws)} == {(agent, "inline")}
    assert (last["before_turn"]["text"], last["stop"]["text"]) == ("PROMPT", "ANSWER")
    assert (last["before_tool"]["tool"], last["before_tool"]["args"]) == (
        "view_file",
        {"path": "absent"},
    )
    assert "CONTENT" in last["after_tool"]["text"] and "SUMMARY" in last["compaction"]["text"]
    assert last["after_turn"]["status"] == "completed" and notices(editor) == ""


async def test_a_refusal_stops_the_turn_the_request_or_the_call(hooked, editor, model):
    for event in ("before_turn", "before_request"):
        result = await editor.prompt(await hooked(**{event: {"deny": "NOT-TODAY"}}), "go")
        assert result["status"] == "failed" and "NOT-TODAY" in result["error"]["message"]
    assert model.requests == []
    agent = await hooked(before_tool={"deny": "NOT-TODAY"})
    ended = await call_tool(editor, model, agent, "list_dir", path=".")
    assert ended["status"] == "denied" and "NOT-TODAY" in model.requests[1].results[0]


async def test_changed_arguments_pass_the_gate_again(hooked, editor, model, ws):
    write(ws, "b.txt", "OTHER")
    for args, status in [
        ({"path": "b.txt"}, "ok"),
        ({"path": "/proc/self/environ"}, "denied"),
        ({}, "error"),
    ]:
        agent = await hooked(before_tool={"args": args})
        ended = await call_tool(editor, model, agent, "view_file", path="a.txt")
        assert (ended["status"], "OTHER" in ended["output"]) == (status, status == "ok")


async def test_a_result_stands_for_the_real_one(hooked, editor, model, ws):
    write(ws, "a.txt", "REAL")
    for event, path in {"before_tool": "a.txt", "after_tool": "a.txt", "tool_error": "b"}.items():
        agent = await hooked(**{event: {"result": "STAND-IN"}})
        await call_tool(editor, model, agent, "view_file", path=path)
        assert "STAND-IN" in model.requests[1].results[0] and "REAL" not in model.requests[1].text
    for event, requests in {"before_request": 0, "after_request": 1}.items():
        model.play(["REAL"])
        result = await editor.prompt(await hooked(**{event: {"result": "STAND-IN"}}), "go")
        assert (result["text"], len(model.requests)) == ("STAND-IN", requests)

    agent = await hooked(compaction={"result": "STAND-IN"})
    model.play([], default="REAL " * 300)
    await editor.prompt(agent, "go")
    await editor.call("agent/compact", agentId=agent)
    await editor.prompt(agent, "go")
    assert "STAND-IN" in model.requests[-1].text


async def test_prompts_state_and_usage(hooked, editor, model, ws):
    usage = {"source": "linter", "inputTokens": 7, "cost": 0.5}
    agent = await hooked(
        before_turn={"prompt": "EXTRA", "state": {"seen": 1}, "usage": usage},
        stop={"prompt": "GO-ON"},
    )
    model.play([], default="done")
    await editor.prompt(agent, "go")
    assert "EXTRA" in model.requests[0].text and "GO-ON" in model.requests[1].prompts[-1]
    assert 2 < len(model.requests) <= 10, "a stop hook sends the agent back only so often"
    assert calls(ws)[-1]["state"] == {"seen": 1}
    assert "linter" in json.dumps(await editor.call("usage/report", agentId=agent, by="model"))


@pytest.mark.parametrize(
    ("hook", "cause"),
    [
        ({"command": "echo oops >&2; exit 1"}, "status 1: oops"),
        ({"command": "no-such-program"}, "status 127"),
        ({"command": "kill -9 $$"}, "status 137"),
        ({"command": "sleep 600", "timeout": 0.2}, "timed out after 0.2 s"),
        ({"command": "yes"}, "more than 1 MiB"),
        ({"command": "echo '{\"deny\": '"}, "not JSON"),
        ({"command": 'echo \'{"denny": "x"}\''}, "denny"),
        ({"command": 'echo {}; echo \'{"deny": "x"}\''}, "more than one reply"),
        ({"plugin": "absent"}, "The plugins there are: "),
        ({"plugin": "unloadable"}, "AttributeError"),
        ({"plugin": "exits"}, "SystemExit"),
        ({"plugin": "raises"}, "ValueError: oops"),
        ({"plugin": "hangs", "timeout": 0.2}, "timed out"),
        ({"plugin": "says_no"}, "bad reply"),
    ],
)
async def test_a_gate_that_fails_denies_and_an_observer_warns(user, editor, model, hook, cause):
    user.allow_tracebacks = "plugin" in hook
    gated = await with_hooks(editor, {"event": "before_tool", **hook})
    ended = await call_tool(editor, model, gated, "list_dir", path=".")
    assert ended["status"] == "denied" and cause in ended["output"]
    editor.events.clear()
    observed = await with_hooks(editor, {"event": "after_tool", **hook})
    assert (await call_tool(editor, model, observed, "list_dir", path="."))["status"] == "ok"
    assert cause in notices(editor)


async def test_status_2_refuses_with_what_the_command_said(editor, model, ws):
    once = "test -e once || { touch once; echo TESTS-FAIL >&2; exit 2; }"
    objection = {"event": "after_tool", "command": "echo LINT-ERROR; exit 2"}
    agent = await with_hooks(editor, {"event": "stop", "command": once}, objection)
    model.play([ToolCalls.one("list_dir", path="."), "done", "fixed"])
    assert (await editor.prompt(agent, "go"))["text"] == "fixed"
    assert "LINT-ERROR" in model.requests[1].results[0]
    assert "TESTS-FAIL" in model.requests[2].prompts[-1]


async def test_chatter_and_an_empty_reason_do_not_hide_a_refusal(editor, model):
    chatty = r"""printf '\357\273\277checking\r\n{\r\n "deny": ""\r\n}\r\nbye\r\n'"""
    agent = await with_hooks(editor, {"event": "before_tool", "command": chatty})
    assert (await call_tool(editor, model, agent, "list_dir", path="."))["status"] == "denied"
    assert notices(editor) == ""


async def test_hooks_run_in_order_for_their_tools_and_the_client_is_last(editor, model, ws):
    write(ws, "b.txt", "OTHER")
    seen = []
    editor.handle("hook/call", lambda call: seen.append(call) or {})
    agent = await with_hooks(
        editor,
        answering("before_tool", deny="no") | {"tool": "list_dir | find_*"},
        answering("before_tool", args={"path": "b.txt"}, state={"n": 1}),
        {"event": "before_tool", "command": 'echo "$AGENTLS_EVENT $AGENTLS_TOOL $PWD" >> ran'},
        answering("after_turn", deny="too late"),
        hooks=[{"event": "before_tool"}],
    )
    assert (await call_tool(editor, model, agent, "find_file", pattern="*"))["status"] == "denied"
    assert "OTHER" in (await call_tool(editor, model, agent, "view_file", path="a.txt"))["output"]
    assert (ws / "ran").read_text() == f"before_tool view_file {ws}\n"
    assert [(call["args"], call["state"]) for call in seen] == [({"path": "b.txt"}, {"n": 1})]
    assert "`deny`, which has no effect" in notices(editor)


async def test_a_clients_gate_that_is_silent_or_wrong_denies(editor, model):
    agent = await with_hooks(editor, hooks=[{"event": "before_tool", "timeout": 0.3}])
    editor.hold("hook/call")
    assert "timed out" in (await call_tool(editor, model, agent, "list_dir", path="."))["output"]
    editor.handle("hook/call", lambda _: {"allow": True})
    assert (await call_tool(editor, model, agent, "list_dir", path="."))["status"] == "denied"


async def test_a_hook_need_not_read_its_input_and_leaves_no_process(editor, model, ws):
    hook = {"event": "before_turn", "command": "setsid sleep 600 & echo $! > pid"}
    model.play(["done"])
    result = await editor.prompt(await with_hooks(editor, hook), "long " * 40_000)
    assert result["status"] == "completed"
    await exited(int((ws / "pid").read_text()))


async def test_cancel_ends_a_running_hook(editor, ws):
    os.mkfifo(ws / "pid")
    agent = await with_hooks(
        editor, {"event": "before_turn", "command": "echo $$ > pid; sleep 600"}
    )
    turn = editor.start("agent/prompt", agentId=agent, content="go")
    pid = int(await asyncio.to_thread((ws / "pid").read_text))
    await editor.call("agent/cancel", agentId=agent)
    assert (await turn)["status"] == "cancelled"
    await exited(pid)


async def test_r1_logs_warnings_and_printing_hooks_keep_off_stdout(user, model, ws):
    hooks = """
        skills: [no-such-folder]
        hooks:
          - {event: before_turn, command: "echo FROM-COMMAND; echo FROM-COMMAND >&2"}
          - {event: before_turn, plugin: prints}
    """
    write(ws, ".agentls/config.yaml", hooks)
    # The editor fails the test on any byte that is not part of a valid frame.
    editor = await user.editor(ws, standalone=True, env={"AGENTLS_LOG": "debug"})
    await trust(editor)
    model.play(["done"])
    assert (await editor.prompt(await editor.create(profile="ask"), "go"))["text"] == "done"
    assert (await editor.call("profile/list"))["problems"][0]["severity"] == "warning"
    assert await editor.close() == 0
    assert all(word in editor.stderr for word in ("FROM-COMMAND", "FROM-PRINT", "FROM-DESCRIPTOR"))
    assert events(editor, "notice") == []

    model.play(["done"])
    result = await user.run("run", "--standalone", "go", cwd=ws, env={"AGENTLS_LOG": "debug"})
    assert result.stdout == "done\n"
