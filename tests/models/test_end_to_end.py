"""Models as a user meets them: through the installed command and the daemon."""

import base64
import json
import socket

import pytest

from tests.support.model_server import Answer, HttpError, Raw, ToolCalls, Truncated
from tests.support.providers import (
    ANTHROPIC,
    COMPATIBLE,
    GEMINI,
    RESPONSES,
    call_chunk,
    chat_chunk,
    provider_env,
)

PNG = base64.b64encode(b"\x89PNG picture!").decode()
VIEW_A = [("view_file", {"path": "a.txt"})]


@pytest.fixture(autouse=True)
def files(ws):
    (ws / "a.txt").write_text("alpha\n")
    (ws / "b.txt").write_text("beta\n")


async def test_one_conversation_visits_every_provider(user, ws, model):
    editor = await user.editor(ws, env=provider_env(model.url))
    agent = await editor.create(policy="read_only")
    image = {"type": "image", "mediaType": "image/png", "data": PNG}
    for turn, name in enumerate([ANTHROPIC, GEMINI, RESPONSES, COMPATIBLE, ANTHROPIC], 1):
        model.play([Answer(calls=VIEW_A, reasoning=f"thought {turn}"), f"answer {turn}"])
        content = [{"type": "text", "text": "Look."}, image]
        result = await editor.prompt(agent, content, options={"model": name})
        assert (result["status"], result["text"]) == ("completed", f"answer {turn}")
        await editor.event("reasoning.delta", text=f"thought {turn}")
        sent = model.requests[1]
        assert ["alpha" in text for text in sent.results] == [True] * turn
        assert sent.text.count(PNG) == turn
        assert f"thought {turn}" in sent.text
        assert f"thought {turn - 1}" not in sent.text


@pytest.mark.parametrize("place", [{}, {"index": 0}])
async def test_s1_calls_without_their_own_index(editor, model, place):
    calls = [call_chunk(json.dumps({"path": f"{name}.txt"}), id=name, **place) for name in "ab"]
    model.play([Raw([*calls, chat_chunk({}, "tool_calls")]), "Both read."])
    result = await editor.prompt(await editor.create(policy="read_only"), "Read both.")
    assert result["text"] == "Both read."
    first, second = model.requests[1].results
    assert "alpha" in first
    assert "beta" in second


async def test_s4_a_retry_is_visible_and_can_be_cancelled(editor, model):
    agent = await editor.create(policy="read_only")
    model.play([HttpError(429, headers={"Retry-After": "1"}), "At last."])
    assert (await editor.prompt(agent, "Hi"))["text"] == "At last."
    retry = await editor.event("request.retry")
    assert (retry["delay"], retry["error"]["kind"]) == (1, "provider_rate_limit")

    model.play([HttpError(429, headers={"Retry-After": "59"})])
    turn = editor.start("agent/prompt", agentId=agent, content="Again")
    await editor.event("request.retry", delay=59)
    await editor.call("agent/cancel", agentId=agent)
    assert (await turn)["status"] == "cancelled"
    assert len(model.requests) == 1


async def test_s4_a_wait_of_a_day_fails_at_once(user, ws, model):
    model.play([HttpError(429, headers={"Retry-After": "90000"})])
    result = await user.run("run", "Hi", cwd=ws)
    assert (result.returncode, result.stdout, len(model.requests)) == (1, "", 1)
    assert "90000" in result.stderr


async def test_s5_a_partial_call_never_runs(editor, ws, model):
    call = ToolCalls.one("create_file", path="new.txt", content="text")
    model.play([Truncated("Half an ans"), Truncated(call)], default=Truncated(call, abrupt=True))
    result = await editor.prompt(await editor.create(policy="allow_all"), "Make it.")
    assert (result["status"], len(model.requests)) == ("failed", 4)
    assert not [event for event in editor.events if event["type"] == "tool.started"]
    assert not (ws / "new.txt").exists()
    assert "Half an ans" not in model.requests[-1].text


async def test_s8_reasoning_goes_back_also_after_a_restart(own_user, ws, model):
    def reasoning_in(request):
        return [m["reasoning_content"] for m in request.json["messages"] if m.get("tool_calls")]

    thought = " First é,\nthen 🙂. "
    model.play([Answer(calls=VIEW_A, reasoning=thought), "It says alpha.", "Still."])
    editor = await own_user.editor(ws, standalone=True)
    agent = await editor.create(policy="read_only")
    assert (await editor.prompt(agent, "Read it."))["text"] == "It says alpha."
    shown = "".join(event["text"] for event in editor.events if event["type"] == "text.delta")
    assert shown == "It says alpha."
    await own_user.kill_server(editor)

    editor = await own_user.editor(ws, standalone=True)
    assert (await editor.prompt(agent, "And now?"))["text"] == "Still."
    assert [reasoning_in(request) for request in model.requests[1:]] == [[thought]] * 2


async def test_a_wrong_key_and_then_the_right_one(user, ws, model):
    def check(request):
        right = request.headers.get("authorization") == "Bearer right-key"
        return "Welcome." if right else HttpError(401, f"Bad {request.headers['authorization']}")

    model.play([], default=check)
    wrong = await user.run("run", "Hi", cwd=ws, env={"OPENAI_API_KEY": "wrong-key"})
    assert wrong.returncode == 1
    assert "OPENAI_API_KEY" in wrong.stderr
    assert "wrong-key" not in wrong.stderr + user.log
    right = await user.run("run", "Hi", cwd=ws, env={"OPENAI_API_KEY": "right-key"})
    assert (right.returncode, right.stdout.strip()) == (0, "Welcome.")

    keyless = await user.run("run", "Hi", cwd=ws, env={"OPENAI_API_KEY": None})
    assert keyless.returncode == 1
    assert "authorization" not in model.requests[-1].headers, "no earlier client's key is used"


async def test_an_unreachable_provider_is_named(user, ws):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        editor = await user.editor(ws, env={"OPENAI_BASE_URL": url})
        result = await editor.prompt(await editor.create(policy="read_only"), "Hi")
    assert (result["status"], result["error"]["kind"]) == ("failed", "provider_unreachable")
    assert url in result["error"]["message"]


async def test_with_no_model_the_error_lists_the_ways_to_set_one(user, ws, model):
    result = await user.run("run", "Hi", cwd=ws, env={"AGENTLS_MODEL": None})
    assert result.returncode == 2
    assert all(way in result.stderr for way in ("--model", "AGENTLS_MODEL", "config.yaml", "local"))
    assert not model.requests, "a key that happens to be set picks no model"
