"""Requests that overlap each other, or the start or the end of a turn."""

import asyncio
import json

import pytest

from tests.support.model_server import Held, Text, ToolCalls


async def test_a_cancelled_request_is_answered_once_its_turn_has_ended(editor, model):
    model.play([ToolCalls.one("run_command", command="echo up; sleep 30"), "again"])
    agent = await editor.create(policy="allow_all")
    turn = editor.start("agent/prompt", agentId=agent, content="Run")
    await editor.event("tool.output")

    await editor.notify("$/cancelRequest", id=turn.id)

    await asyncio.wait([turn])
    assert turn.exception().kind == "request_cancelled"
    assert editor.events[-1]["type"] == "turn.ended"
    assert (await editor.prompt(agent, "Go on"))["text"] == "again"


@pytest.mark.parametrize("extra", [{}, {"outputSchema": {"type": "object"}}])
async def test_a_wait_and_a_cancel_see_the_prompt_that_was_sent_before_them(editor, model, extra):
    model.play([], default=Held())
    agent = await editor.create(policy="read_only")

    turn = editor.start("agent/prompt", agentId=agent, content="Go", **extra)
    waiting = editor.start("agent/wait", agentId=agent)
    await editor.call("agent/cancel", agentId=agent)

    assert (await turn)["status"] == "cancelled"
    assert (await waiting)["seq"] == editor.events[-1]["seq"]


async def test_cancel_ends_a_compaction_that_was_asked_for(editor, model):
    model.play(["one", Held("SUMMARY"), "two"])
    agent = await editor.create(policy="read_only")
    await editor.prompt(agent, "word " * 500)
    compacting = editor.start("agent/compact", agentId=agent)
    await model.request(2)

    await editor.call("agent/cancel", agentId=agent)

    await asyncio.wait([compacting])
    assert compacting.exception().kind == "request_cancelled"
    assert (await editor.prompt(agent, "More"))["text"] == "two"
    assert "SUMMARY" not in model.requests[-1].text


async def test_a_prompt_whose_hook_was_cancelled_never_reaches_the_model(editor, model):
    model.play(["fine"])
    editor.hold("hook/call")
    agent = await editor.create(policy="read_only", hooks=[{"event": "before_turn"}])
    editor.start("agent/prompt", agentId=agent, content="UNCHECKED")
    await editor.request("hook/call")

    await editor.call("agent/cancel", agentId=agent)

    editor.handle("hook/call", lambda _: {})
    await editor.prompt(agent, "Checked")
    assert model.requests[0].prompts == ["Checked"]


async def test_copies_of_an_agent_at_work_hold_all_that_is_stored(editor, model):
    model.play([Held(Text(["half", " whole"]), after=1), "forked"])
    editor.hold("hook/call")
    agent = await editor.create(policy="read_only", hooks=[{"event": "after_turn"}])
    editor.start("agent/prompt", agentId=agent, content="First")
    await editor.event("text.delta")
    editor.start("agent/cancel", agentId=agent)
    await editor.request("hook/call")  # The half reply is the head now, and is not stored yet.
    editor.handle("hook/call", lambda _: {})

    exported = await editor.call("agent/export", agentId=agent, format="json")
    await editor.prompt((await editor.call("agent/fork", agentId=agent))["agentId"], "Second")

    assert json.loads(exported["text"])["entries"][0]["text"] == "First"
    assert model.requests[1].prompts == ["First", "Second"]
