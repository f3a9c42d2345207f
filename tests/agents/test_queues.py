"""Steers and follow-ups."""

import pytest

from tests.support.model_server import Held, HttpError, ToolCalls

LOOK = ToolCalls.one("list_dir", path=".")


async def held_turn(editor, model, first, *rest, **options):
    held = Held(first)
    model.play([held, *rest])
    agent = await editor.create(policy="read_only", options=options)
    turn = editor.start("agent/prompt", agentId=agent, content="Start")
    await model.request()
    return agent, turn, held


async def test_a_steer_enters_after_the_round_and_a_follow_up_at_the_end(editor, model):
    agent, turn, held = await held_turn(editor, model, LOOK, "first", "second")
    await editor.call("agent/followUp", agentId=agent, content="Then this")
    await editor.call("agent/steer", agentId=agent, content="Mind that")
    held.release()

    assert (await turn)["text"] == "second"
    assert [kind for kind, _, _ in model.requests[1].items[-2:]] == ["result", "user"]
    assert model.requests[1].prompts == ["Start", "Mind that"]
    assert model.requests[2].prompts == ["Start", "Mind that", "Then this"]
    assert (await editor.call("queue/list", agentId=agent))["items"] == []


async def test_a_queue_is_edited_and_drains_one_at_a_time(editor, model):
    agent, turn, held = await held_turn(editor, model, "a", "b", "c", drain="one")
    ids = [
        (await editor.call("agent/followUp", agentId=agent, content=text))["itemId"]
        for text in ("one", "two", "three")
    ]
    await editor.call("queue/remove", agentId=agent, itemId=ids[0])
    await editor.call("queue/edit", agentId=agent, itemId=ids[1], content="TWO")
    listed = (await editor.call("queue/list", agentId=agent))["items"]
    held.release()
    await turn

    assert [item["text"] for item in listed] == ["TWO", "three"]
    assert [request.prompts[-1] for request in model.requests] == ["Start", "TWO", "three"]
    assert (await editor.error("queue/remove", agentId=agent, itemId=ids[1])).kind == "not_found"


async def test_messages_for_an_idle_agent_wait_for_its_next_turn(editor, model):
    model.play(["a", "b"])
    agent = await editor.create(policy="read_only")
    await editor.call("agent/steer", agentId=agent, content="steer")
    await editor.call("agent/followUp", agentId=agent, content="follow")
    assert (await editor.call("agent/wait", agentId=agent))["status"] == "idle"
    assert model.requests == []

    await editor.prompt(agent, "Start")

    assert "steer" in model.requests[0].text and "follow" not in model.requests[0].prompts
    assert model.requests[1].prompts[-1] == "follow"


async def test_what_a_failed_turn_took_is_queued_again_and_read_once(editor, model):
    agent, turn, held = await held_turn(editor, model, LOOK, HttpError(400), "better")
    await editor.call("agent/steer", agentId=agent, content="Mind that")
    held.release()

    assert (await turn)["status"] == "failed"
    assert [i["text"] for i in (await editor.call("queue/list", agentId=agent))["items"]] == [
        "Mind that"
    ]
    assert (await editor.call("agent/retry", agentId=agent))["text"] == "better"
    assert model.requests[2].prompts == ["Start", "Mind that"]
    assert (await editor.error("agent/retry", agentId=agent)).kind == "conflict"


@pytest.mark.parametrize("method", ["agent/steer", "agent/followUp"])
async def test_a_retry_begins_with_the_message_that_failed(editor, model, method):
    agent, turn, held = await held_turn(editor, model, "first", HttpError(400), "second")
    await editor.call(method, agentId=agent, content="More")
    held.release()
    assert (await turn)["status"] == "failed"

    assert (await editor.call("agent/retry", agentId=agent))["text"] == "second"

    assert model.requests[-1].prompts == ["Start", "More"] and len(model.requests) == 3


async def test_wait_replies_when_the_turn_ends_or_the_time_is_up(editor, model):
    agent, _, held = await held_turn(editor, model, "done")
    assert (await editor.error("agent/wait", agentId=agent, timeout=0.01)).kind == "timeout"
    waiting = editor.start("agent/wait", agentId=agent)
    held.release()

    assert (await waiting)["usage"]["requests"] == 1
