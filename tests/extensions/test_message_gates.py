"""Hooks see all that the user says before the model does, and a reply before the user does."""

import asyncio
import json
import os

import pytest

from tests.support.model_server import Answer, Held, ToolCalls
from tests.support.steps import events

REFUSE = """if grep -q FORBIDDEN; then echo '{"deny": "NOT-THAT"}'; fi"""


def hooked(editor, event, command, **create):
    hooks = [{"event": event, "command": command}]
    return editor.create(profile={"extends": "ask", "hooks": hooks}, **create)


@pytest.mark.parametrize("method", ["agent/steer", "agent/followUp"])
async def test_a_queued_message_is_refused_and_the_turn_goes_on(editor, model, ws, method):
    (ws / "a.txt").write_text("FORBIDDEN")
    model.play([held := Held("first")], default="more")
    agent = await hooked(editor, "before_turn", REFUSE)
    await editor.call(method, agentId=agent, content="FORBIDDEN while idle")
    turn = editor.start("agent/prompt", agentId=agent, content="Start")
    await model.request()
    attached = [{"type": "file", "uri": (ws / "a.txt").as_uri()}]
    for content in ("FORBIDDEN typed", attached, "allowed"):
        await editor.call(method, agentId=agent, content=content)
    item = (await editor.call(method, agentId=agent, content="harmless"))["itemId"]
    await editor.call("queue/edit", agentId=agent, itemId=item, content="FORBIDDEN edited")
    held.release()

    assert (await turn)["status"] == "completed"
    await editor.prompt(agent, "Next")
    assert model.requests[-1].prompts == ["Start", "allowed", "Next"]
    assert not any("FORBIDDEN" in request.text for request in model.requests)
    refusals = [event["message"] for event in events(editor, "notice")]
    assert len(refusals) == 4 and all("NOT-THAT" in message for message in refusals)
    assert (await editor.call("queue/list", agentId=agent))["items"] == []


async def test_the_users_mail_to_a_working_member_is_refused_too(editor, model):
    model.play([held := Held(ToolCalls.one("list_dir", path="."))], default="done")
    hooks = [{"event": "before_turn", "command": REFUSE}]
    lead = await editor.create(
        profile={"extends": "ask", "hooks": hooks, "team": {"profiles": ["ask"]}}
    )
    await editor.call("team/spawn", agentId=lead, name="ann", profile="ask")
    turn = editor.start("agent/prompt", agentId=lead, content="Start")
    await model.request()
    for text in ("FORBIDDEN", "allowed"):
        await editor.call("mail/send", agentId=lead, to="lead", text=text)
    held.release()
    await turn

    assert "allowed" in model.requests[1].text and "FORBIDDEN" not in model.requests[1].text


async def test_a_prompt_whose_hook_a_crash_cut_short_is_not_sent_later(own_user, ws, model):
    os.mkfifo(ws / "started")
    editor = await own_user.editor(ws, standalone=True)
    wait = "if grep -q FORBIDDEN; then echo > started; sleep 5; fi"
    agent = await hooked(editor, "before_turn", wait)
    editor.start("agent/prompt", agentId=agent, content="FORBIDDEN")
    await asyncio.to_thread((ws / "started").read_text)
    await own_user.kill_server(editor)

    model.play(["done"])
    await (await own_user.editor(ws, standalone=True)).prompt(agent, "Next")
    assert model.requests[0].prompts == ["Next"]


async def test_a_replaced_reply_is_all_that_shows_and_its_reasoning_stays(user, ws, model):
    env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "test-key"}
    editor = await user.editor(ws, env=env)
    model.play([Answer("ORIGINAL", [("list_dir", {"path": "."})], "PONDERING"), "ORIGINAL"])
    replace = """echo '{"result": "STAND-IN"}'"""
    agent = await hooked(editor, "after_request", replace, options={"model": "anthropic:scripted"})
    await editor.prompt(agent, "Go")

    assert [event["text"] for event in events(editor, "text.delta")] == ["STAND-IN"] * 2
    for method in ("agent/snapshot", "agent/history", "agent/export"):
        stored = json.dumps(await editor.call(method, agentId=agent))
        assert "STAND-IN" in stored and "ORIGINAL" not in stored
    thinking, text, call = model.requests[1].json["messages"][1]["content"]
    assert (thinking["thinking"], text["text"]) == ("PONDERING", "STAND-IN")
    assert thinking["signature"] and call["type"] == "tool_use"
