"""The turn loop: streaming, tools, cancel, and the cap on runaway turns."""

import asyncio

import pytest

from tests.support.model_server import Answer, Held, HttpError, Text, Tokens, ToolCalls


def types(events):
    names = [event["type"] for event in events]
    return [name for n, name in enumerate(names) if not n or name != names[n - 1]]


async def test_a_turn_reads_a_file_and_streams_its_answer(editor, ws, model):
    (ws / "a.txt").write_text("hello\n")
    look = Answer(calls=[("view_file", {"path": "a.txt"})], reasoning="I should look.")
    model.play([look, Text.split("It says hello.", 4)])
    agent = await editor.create(policy="read_only")

    result = await editor.prompt(agent, "What is in a.txt?")

    assert (result["status"], result["text"]) == ("completed", "It says hello.")
    assert "hello" in model.requests[1].results[0]
    assert types(editor.events) == [
        *("turn.started", "reasoning.delta", "request.ended", "tool.started", "tool.ended"),
        *("text.delta", "request.ended", "turn.ended"),
    ]
    assert [event["seq"] for event in editor.events] == list(range(1, len(editor.events) + 1))
    assert "".join(e["text"] for e in editor.events if e["type"] == "text.delta") == result["text"]
    assert (result["usage"]["requests"], result["usage"]["toolCalls"]) == (2, 1)


async def test_a_second_prompt_continues_the_first_request(editor, model):
    model.play([], default="ok")
    agent = await editor.create(policy="workspace_only")
    await editor.prompt(agent, "one")
    await editor.prompt(agent, "two")

    first, second = model.requests
    assert (first.system, first.json["tools"]) == (second.system, second.json["tools"])
    assert second.prompts == ["one", "two"]


async def test_an_edit_waits_for_approval_and_a_denial_gives_its_reason(editor, ws, model):
    (ws / "a.txt").write_text("one\n")
    edit = ToolCalls.one("edit_file", path="a.txt", old="one", new="two")
    model.play([edit, edit, "done"])
    agent = await editor.create(policy="workspace_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Edit it")

    first = await editor.event("approval.requested")
    assert "+two" in first["diff"]
    assert (await editor.call("agent/list"))["agents"][0]["status"] == "waiting"
    await editor.respond(first, "deny", reason="Ask me again")
    second = await editor.event("approval.requested")
    assert (ws / "a.txt").read_text() == "one\n"
    await editor.respond(second)

    assert (await turn)["status"] == "completed"
    assert "Ask me again" in model.requests[1].results[0]
    assert (ws / "a.txt").read_text() == "two\n"
    late = await editor.error("approval/respond", approvalId=second["approvalId"], decision="deny")
    assert late.kind == "already_answered"


async def test_arguments_that_an_approver_changes_pass_the_gate_again(editor, ws, model):
    create = ToolCalls.one("create_file", path="a.txt", content="x")
    model.play([create, create, create, "done"])
    agent = await editor.create(policy="workspace_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Write")

    for path in ("../escaped.txt", "b.txt", ".git/c.txt"):
        approval = await editor.event("approval.requested")
        await editor.respond(approval, args={"path": path, "content": "y"})
    guarded = await editor.event("approval.requested")
    assert guarded["needsPerson"] and guarded["args"]["path"] == ".git/c.txt"
    await editor.respond(guarded, "deny")
    await turn

    assert not (ws.parent / "escaped.txt").exists() and not (ws / ".git/c.txt").exists()
    assert [path.name for path in ws.glob("*.txt")] == ["b.txt"]
    assert "changed the arguments" in model.requests[2].results[1]


async def test_reads_of_one_reply_run_together_and_answer_in_order(editor, ws, model):
    (ws / ".env").write_text("A=1\n")
    (ws / "a.txt").write_text("plain\n")
    reads = [("view_file", {"path": name}) for name in (".env", "a.txt")]
    model.play([ToolCalls(reads), "done"])
    agent = await editor.create(policy="read_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Read both")

    approval = await editor.event("approval.requested")
    assert "plain" in (await editor.event("tool.ended"))["output"]
    await editor.respond(approval)
    await turn

    first, second = model.requests[1].results
    assert "A=1" in first and "plain" in second


@pytest.mark.parametrize(
    ("call", "told"),
    [
        (("view_fil", {"path": "a"}), "view_file"),
        (("view_file", '{"path": '), "not valid JSON"),
        (("view_file", '{"path": NaN}'), "not valid JSON"),
        (("view_file", "[1]"), "one JSON object"),
        (("view_file", '{"path": ' + "[" * 100 + "]" * 100 + "}"), "nested"),
        (("view_file", '{"path": "\\ud800"}'), "does not exist"),
        (("view_file", {"file": "a"}), "view_file takes: path"),
        (("edit_file", {"path": "a", "old": "a", "new": "b"}), "read_only"),
    ],
)
async def test_a_bad_call_tells_the_model_the_fix(editor, model, call, told):
    model.play([ToolCalls([call]), "sorry"])
    result = await editor.prompt(await editor.create(policy="read_only"), "Go")

    assert result["status"] == "completed"
    assert told in model.requests[1].results[0]


async def test_s6_cancel_gives_each_call_one_result(editor, ws, model):
    commands = ["echo up; sleep 30", "touch never"]
    model.play([ToolCalls([("run_command", {"command": c}) for c in commands]), "again"])
    agent = await editor.create(policy="allow_all")
    turn = editor.start("agent/prompt", agentId=agent, content="Run")
    await editor.event("tool.output")

    await editor.call("agent/cancel", agentId=agent)

    assert (await turn)["status"] == "cancelled"
    assert (await editor.prompt(agent, "Go on"))["text"] == "again"
    interrupted, not_started = model.requests[1].results
    assert "interrupted" in interrupted and "not started" in not_started
    assert not (ws / "never").exists()


@pytest.mark.parametrize("moment", ["at once", "request", "stream", "approval", "retry"])
async def test_cancel_works_at_any_point(editor, model, moment):
    step, awaited = {
        "at once": (Held(), None),
        "request": (Held(), None),
        "stream": (Held(Text(["half", " whole"]), after=1), "text.delta"),
        "approval": (ToolCalls.one("run_command", command="touch a"), "approval.requested"),
        "retry": (HttpError(429, headers={"Retry-After": "50"}), "request.retry"),
    }[moment]
    model.play([], default=lambda request: "fine" if "Again" in request.text else step)
    agent = await editor.create(policy="workspace_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Go")
    if awaited:
        await editor.event(awaited)
    elif moment == "request":
        await model.request()

    await editor.call("agent/cancel", agentId=agent)

    result = await turn
    assert (result["status"], result["text"]) == ("cancelled", "half" * (moment == "stream"))
    assert (await editor.call("approval/list"))["approvals"] == []
    assert (await editor.prompt(agent, "Again"))["text"] == "fine"


async def test_a_graceful_stop_finishes_the_round(editor, ws, model):
    held = Held(ToolCalls.one("create_file", path="a.txt", content="x"))
    model.play([held, "never"])
    agent = await editor.create(policy="allow_all")
    turn = editor.start("agent/prompt", agentId=agent, content="Go")
    await model.request()

    await editor.call("agent/cancel", agentId=agent, graceful=True)
    held.release()

    assert (await turn)["status"] == "cancelled"
    assert (ws / "a.txt").exists() and len(model.requests) == 1


async def test_a_runaway_turn_is_limited(editor, model):
    model.play(ToolCalls.one("find_file", pattern=f"*.{n}") for n in range(300))
    result = await editor.prompt(await editor.create(policy="read_only"), "Go")

    assert result["status"] == "limited" and "200 model requests" in result["error"]["message"]
    assert len(model.requests) == 200


async def test_a_busy_agent_points_to_steer_while_others_run(editor, model):
    held = Held(Text("late", usage=Tokens(5, 7)))
    model.play([held], default="quick")
    slow, *others = [await editor.create(policy="read_only") for _ in range(6)]
    turn = editor.start("agent/prompt", agentId=slow, content="Go")
    await model.request()

    busy = await editor.error("agent/prompt", agentId=slow, content="More")
    results = await asyncio.gather(*(editor.prompt(other, "Go") for other in others))
    held.release()

    assert busy.kind == "agent_busy" and "agent/steer" in str(busy)
    assert [result["text"] for result in results] == ["quick"] * 5
    assert (await turn)["usage"]["outputTokens"] == 7


@pytest.mark.parametrize(
    ("params", "kind"),
    [
        ({}, "no_policy"),
        ({"policy": "anything"}, "invalid_params"),
        ({"profile": "missing"}, "unknown_profile"),
        ({"profile": {"instructions": "x"}}, "no_policy"),
        ({"profile": {"policy": "read_only", "rules": [{"deny": "veiw_file"}]}}, "bad_config"),
        ({"policy": "read_only", "model": "nowhere:x"}, "bad_config"),
        ({"policy": "read_only", "workspace": "file:///elsewhere"}, "unknown_workspace"),
    ],
)
async def test_a_bad_agent_is_refused(editor, params, kind):
    assert (await editor.error("agent/create", **params)).kind == kind
    assert (await editor.call("agent/list"))["agents"] == []


async def test_text_that_utf8_cannot_hold_is_stored_all_the_same(editor, model):
    model.play(["ok"])
    agent = await editor.create(policy="read_only", name="a\udc00")

    assert (await editor.prompt(agent, "x\ud800\x00y"))["status"] == "completed"
    assert model.requests[0].prompts == ["x\ufffd\x00y"]
