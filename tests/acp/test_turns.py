"""Prompts, streaming and cancelling."""

import base64
import json

import pytest

from tests.support.model_server import Answer, Held, HttpError, Raw, Text, ToolCalls
from tests.support.providers import chat_chunk
from tests.support.rpc import RpcError

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(16)).decode()


@pytest.mark.parametrize("flags", [[], ["--standalone"]], ids=["relay", "standalone"])
@pytest.mark.usefixtures("flat_usage")
async def test_a_turn_streams_its_thoughts_calls_and_text(user, connect, model, ws, flags):
    (ws / "a.md").write_text("```\nfenced\n```\n")
    text = Text.numbered(200)
    model.play([Answer(reasoning="Hmm.", calls=[("view_file", {"path": "a.md"})]), text])
    acp = await connect(user, *flags)

    result = await acp.prompt(await acp.new(), "Read it")

    assert result["stopReason"] == "end_turn" and result["usage"]["totalTokens"] == 40
    assert (acp.text("agent_thought_chunk"), acp.text()) == ("Hmm.", text.whole)
    assert acp.text("user_message_chunk") == ""
    call = await acp.update("tool_call", kind="read", locations=[{"path": str(ws / "a.md")}])
    done = await acp.update("tool_call_update", toolCallId=call["toolCallId"], status="completed")
    shown = done["content"][0]["content"]["text"]
    assert "fenced" in shown and shown.startswith("````\n")
    assert await acp.disconnect() == 0


async def test_each_kind_of_content_reaches_the_model(acp, model, ws):
    (ws / "a b.txt").write_text("first\nsecond\nthird\n")
    (ws.parent / "outside.txt").write_text("not for the agent\n")
    model.play(["Seen."])

    def link(path, fragment=""):
        return {"type": "resource_link", "name": path.name, "uri": path.as_uri() + fragment}

    await acp.prompt(
        await acp.new(),
        "/usr/bin is a path, and \ud83d is half a character",
        link(ws / "a b.txt", "#L2:2"),
        link(ws.parent / "outside.txt"),
        link(ws),
        {"type": "resource", "resource": {"uri": (ws / "new.py").as_uri(), "text": "unsaved()"}},
        {"type": "resource", "resource": {"uri": "editor:///thread/1", "text": "a thread"}},
        {"type": "image", "mimeType": "image/png", "data": PNG},
    )

    sent = model.requests[0].text
    assert all(part in sent for part in ("/usr/bin is", "second", "unsaved()", "a thread", PNG))
    assert "third" not in sent and "not for the agent" not in sent


@pytest.mark.parametrize("moment", ["at once", "streaming", "asking"])
async def test_cancel_ends_the_turn_and_the_session_goes_on(acp, model, ws, moment):
    create = ToolCalls.one("create_file", path="a.txt", content="")
    model.play([create if moment == "asking" else Held(Text.numbered(5), after=2)])
    session = await acp.new()
    turn = acp.prompt(session, "Go")
    if moment == "streaming":
        await acp.update("agent_message_chunk")
    elif moment == "asking":
        acp.reply(await acp.permission(), {"outcome": {"outcome": "cancelled"}})

    await acp.notify("session/cancel", sessionId=session)

    assert (await turn)["stopReason"] == "cancelled"
    assert not (ws / "a.txt").exists()
    model.play([], default="Still here.")
    assert (await acp.prompt(session, "Again"))["stopReason"] == "end_turn"


async def test_a_second_prompt_is_refused_and_a_withdrawn_one_cancels(acp, model, editor):
    model.play([Held()])
    session = await acp.new()
    turn = acp.prompt(session, "Go")
    await model.request()
    with pytest.raises(RpcError, match="still running"):
        await acp.prompt(session, "And this")

    await acp.notify("$/cancel_request", requestId=turn.id)

    with pytest.raises(RpcError) as withdrawn:
        await turn
    assert withdrawn.value.code == -32800
    assert (await editor.call("agent/resume", agentId=session))["status"] == "cancelled"


async def test_a_failed_turn_is_an_error_and_can_be_retried(acp, model):
    model.play([HttpError(401, "bad key"), "Better."])
    session = await acp.new()

    with pytest.raises(RpcError) as failure:
        await acp.prompt(session, "Go")

    assert failure.value.kind == "provider_auth"
    assert (await acp.prompt(session, " /Retry "))["stopReason"] == "end_turn"
    assert acp.text() == "Better." and model.requests[1].prompts[-1].endswith("Go")


async def test_the_output_limit_and_a_refusal_are_stop_reasons(acp, model):
    refusal = Raw([chat_chunk({"refusal": "I cannot."}), chat_chunk({}, "stop")])
    model.play([Answer("So far", cut_off=True), refusal, "Gladly."])
    session = await acp.new()

    prompts = ("Write on", "Something refused", "Something else")
    reasons = [(await acp.prompt(session, prompt))["stopReason"] for prompt in prompts]

    assert reasons == ["max_tokens", "refusal", "end_turn"]
    assert "I cannot" in acp.text() and "Something refused" not in model.requests[2].text


@pytest.mark.parametrize("notices", [True, False])
async def test_a_limit_ends_the_turn_and_is_named(user, connect, editor, model, notices):
    model.play([], default=ToolCalls.one("list_dir", path="."))
    limited = {"limits": {"turn": {"requests": 1}}}
    agent = await editor.create(policy="read_only", options=limited)
    acp = await connect(user, capabilities={"session": {"notices": {}}} if notices else {})
    await acp.open("session/resume", sessionId=agent)

    assert (await acp.prompt(agent, "Go"))["stopReason"] == "max_turn_requests"
    assert "request" in ((await acp.update("notice"))["title"] if notices else acp.text())


async def test_a_running_commands_output_is_shown(acp, model, ws):
    command = "echo early; until [ -e go ]; do sleep 0.02; done; echo late"
    model.play([ToolCalls.one("run_command", command=command), "Done."])
    turn = acp.prompt(await acp.new(), "Run")
    request = await acp.permission()
    assert request.params["toolCall"]["kind"] == "execute"
    assert command in request.params["toolCall"]["content"][0]["content"]["text"]
    acp.choose(request)

    await acp.until(lambda: "```\\nearly\\n```" in json.dumps(acp.updates))
    (ws / "go").touch()

    await turn
    assert "early\nlate" in str(
        (await acp.update("tool_call_update", status="completed"))["content"][-1]["content"]["text"]
    )


async def test_bad_messages_get_errors_and_the_connection_goes_on(user, connect, ws):
    acp = await connect(user, initialize=False)
    assert (await acp.error("session/new", cwd=str(ws), mcpServers=[])).code == -32600
    lines = [
        b"{",
        b"\xff",
        b"[]",
        b"[{}]",
        b"{}",
        b"3",
        b"[" * 100_000,
        b'{"id": NaN, "method": "x"}',
    ]
    lines += [b'{"id": 1, "method": {}}']
    for line in lines:
        acp.channel.send(line)
    await acp.call("initialize", protocolVersion=99)
    assert sum(message.get("id", 0) is None for message in acp.messages) == len(lines)

    assert (await acp.error("no/such")).code == -32601
    assert (await acp.error("session/prompt", sessionId="none", prompt=[])).code == -32002
    for cwd in ("relative", str(ws / "missing"), "/nul\0", 7):
        assert (await acp.error("session/new", cwd=cwd, mcpServers=[])).code == -32602
    await acp.notify("session/cancel", sessionId="none")
    audio = {"type": "audio", "mimeType": "audio/wav", "data": ""}
    with pytest.raises(RpcError, match="audio"):
        await acp.prompt(await acp.new(), audio)
