"""Until a compaction, each request is the one before plus new messages."""

import json
from itertools import pairwise

import pytest

from tests.support.model_server import Answer, Held, HttpError, ToolCalls
from tests.support.providers import ANTHROPIC, DIALECTS, provider_env
from tests.support.servers import notes

HISTORY_KEYS = ("messages", "input", "contents")
MARKS = ("cache_control", "comparison_response_id")


def without_marks(value):
    """These steer the cache and move with each request, but are no part of its text."""
    if isinstance(value, dict):
        return {key: without_marks(v) for key, v in value.items() if key not in MARKS}
    return [without_marks(item) for item in value] if isinstance(value, list) else value


def as_cached(request):
    """The body in the order that a provider reads it: all else, and then the history."""
    body = without_marks(request.json)
    history = body.pop(next(key for key in HISTORY_KEYS if key in body))
    return json.dumps([body, history]).rstrip("]}")


def repeated_share(requests):
    texts = [as_cached(request) for request in requests]
    for number, (before, after) in enumerate(pairwise(texts), 1):
        assert after[: len(before)] == before, f"request {number} does not continue the last"
    return sum(map(len, texts[:-1])) / sum(map(len, texts))


@pytest.mark.parametrize("name", DIALECTS)
async def test_a_long_job_repeats_95_percent_of_its_bytes(user, ws, model, name):
    (ws / "vendor").mkdir()
    (ws / "vendor/AGENTS.md").write_text("NESTED-GUIDE")
    (ws / "vendor/lib.py").write_text("x = 1\n")
    for n in range(60):
        (ws / f"{n}.py").write_text(f"value = {n}\n" * 20)
    steps = [
        Answer(calls=[("view_file", {"path": f"{n}.py"})], reasoning=f"Thought {n}")
        for n in range(60)
    ]
    steps[5] = ToolCalls.one("run_command", command="sleep 600", background=True)
    steps[10] = ToolCalls.one("notes__echo", text="ECHOED")
    steps[15] = ToolCalls.one("notes__grow")
    steps[20] = held = Held(steps[20])
    steps[30] = ToolCalls.one("view_file", path="vendor/lib.py")
    steps[40] = ToolCalls.one("create_file", path="new.py", content="y = 2\n")
    steps[50] = ToolCalls.one("update_plan", plan=[{"step": "Look", "status": "completed"}])
    model.play([*steps, "Done."])
    editor = await user.editor(ws, env=provider_env(model.url))
    profile = {"policy": "allow_all", "mcp_servers": {"notes": notes()}}
    agent = await editor.create(profile=profile, model=name)

    turn = editor.start("agent/prompt", agentId=agent, content="Work")
    await model.request(21)
    await editor.call("agent/steer", agentId=agent, content="STEERED")
    held.release()

    assert (await turn)["status"] == "completed" and len(model.requests) == 61
    await editor.call("agent/cancel", agentId=agent)
    for words in ("is running", "ECHOED", "notes__sprout is new", "STEERED", "NESTED-GUIDE"):
        assert words in str(model.requests[-1].items[1:])
    assert repeated_share(model.requests) >= 0.95


async def test_what_changes_between_turns_arrives_as_a_message(user, ws, model):
    (ws / "AGENTS.md").write_text("OLD-GUIDE")
    (ws / ".git/HEAD").write_text("ref: refs/heads/main\n")
    env = provider_env(model.url)
    editor = await user.editor(ws, standalone=True, env=env | {"TZ": "WEST12"})
    profile = {"policy": "workspace_only", "instructions": "Call me {{state.name}}."}
    agents = [await editor.create(profile=profile, model=name) for name in DIALECTS]
    sent = {agent: [] for agent in agents}
    model.play([], default=Answer("Yes.", reasoning="Hm."))

    async def all_hear(*news):
        for agent in agents:
            assert (await editor.prompt(agent, "Go"))["status"] == "completed"
            sent[agent].append(model.requests[-1])
            last = model.requests[-1].prompts[-1]
            assert all(words in last for words in news) and ("<update>" in last) == bool(news)

    await all_hear()
    (ws / "AGENTS.md").write_text("NEW-GUIDE")
    (ws / ".git/HEAD").write_text("ref: refs/heads/topic\n")
    (ws / "another.txt").touch()
    for agent in agents:
        await editor.call("state/set", agentId=agent, scope="agent", key="name", value="Ada")
        await editor.call("agent/configure", agentId=agent, options={"mode": "auto"})
    await all_hear("NEW-GUIDE", "branch topic", "Call me Ada.", "The mode is auto")
    await all_hear()
    await editor.close()
    (ws / "AGENTS.md").unlink()
    able = {"options": {"diagnostics": True, "navigation": True}}
    editor = await user.editor(ws, standalone=True, env=env | {"TZ": "EAST-14"}, **able)
    await all_hear("<date>", "get_diagnostics is new", "<guides>\n(This no longer applies.)")
    await all_hear()

    for requests in sent.values():
        assert repeated_share(requests) > 0.7 and "OLD-GUIDE" in requests[-1].system


async def test_a_tool_that_came_later_is_called_through_the_gate(editor, model):
    profile = {"policy": "allow_all", "mcp_servers": {"notes": notes()}}
    profile["rules"] = [{"deny": "notes/pid"}]
    calls = [
        ToolCalls.one("notes__grow"),
        ToolCalls.one("call_tool", name="notes__sprout", arguments="{}"),
        ToolCalls.one("call_tool", name="notes__pid", arguments={}),
        ToolCalls.one("call_tool", arguments="{}"),
    ]
    model.play([*calls, "Done."])

    await editor.prompt(await editor.create(profile=profile), "Go")

    assert (await editor.event("tool.ended", tool="notes__sprout"))["status"] == "ok"
    for tool in ("notes__pid", "call_tool"):
        assert (await editor.event("tool.ended", tool=tool))["status"] != "ok"
    assert "Not available now: notes__echo" in model.requests[1].prompts[-1]


async def test_claudes_thoughts_are_sent_only_with_what_they_were_signed_for(user, ws, model):
    editor = await user.editor(ws, env=provider_env(model.url))
    agent = await editor.create(policy="read_only", model=ANTHROPIC, options={"effort": "none"})

    async def thoughts_sent(*steps):
        thought = f"THOUGHT-{len(model.requests)}"
        model.play(steps, default=Answer("An answer. " * 60, reasoning=thought))
        assert (await editor.prompt(agent, "Go"))["status"] == "completed"
        return model.requests[-1].text.count("THOUGHT-")

    assert [await thoughts_sent() for _ in range(3)] == [0, 1, 2]
    await editor.call("agent/configure", agentId=agent, options={"extraInstructions": "Rhyme."})
    assert [await thoughts_sent() for _ in range(8)] == [*range(8)]
    await editor.call("agent/compact", agentId=agent)
    assert [await thoughts_sent() for _ in range(2)] == [0, 1]
    refusal = HttpError(400, "messages.1.content.0: Invalid `signature` in `thinking` block")
    assert [await thoughts_sent(refusal), await thoughts_sent()] == [0, 1]
    assert "Warning" not in user.log
