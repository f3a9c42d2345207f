"""Steers and follow-ups."""

import json

import pytest

from tests.support.model_server import Held, HttpError, ToolCalls
from tests.support.steps import events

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


@pytest.mark.parametrize("method", ["agent/steer", "agent/followUp"])
async def test_a_message_that_was_answered_is_not_delivered_again(editor, model, method):
    agent, turn, held = await held_turn(editor, model, "first", LOOK, HttpError(400), "fine")
    await editor.call(method, agentId=agent, content="Once")
    held.release()
    assert (await turn)["status"] == "failed"

    await editor.prompt(agent, "Next")

    assert model.requests[-1].prompts == ["Start", "Once", "Next"]


async def test_events_grow_with_the_messages_and_not_with_their_square(editor):
    sizes = []
    for count in (10, 100):
        agent = await editor.create(policy="read_only")
        for number in range(count):
            await editor.call("agent/followUp", agentId=agent, content=f"{number:5}" * 1000)
        changes = [e for e in events(editor, "queue.changed") if e["agentId"] == agent]
        assert len(changes[-1]["items"]) + changes[-1]["more"] == count
        sizes.append(len(json.dumps(changes)))
    assert sizes[1] < 12 * sizes[0]


@pytest.mark.parametrize(
    ("method", "params", "sent"),
    [
        ("queue/edit", {"content": "new"}, ["new", "behind"]),
        ("queue/release", {}, ["old", "behind"]),
        ("queue/remove", {}, ["behind"]),
    ],
)
async def test_a_held_message_outlasts_its_turn_and_then_goes(editor, model, method, params, sent):
    agent, turn, held = await held_turn(editor, model, "a", "b", "c")
    item = (await editor.call("agent/followUp", agentId=agent, content="old"))["itemId"]
    await editor.call("agent/followUp", agentId=agent, content="behind")
    await editor.call("queue/hold", agentId=agent, itemId=item)
    held.release()
    assert (await turn)["text"] == "a"

    await editor.call(method, agentId=agent, itemId=item, **params)
    await editor.call("agent/wait", agentId=agent)

    assert model.requests[-1].prompts == ["Start", *sent]


async def test_a_hold_ends_with_its_client(user, editor, ws, model):
    agent, other = await editor.create(policy="read_only"), await user.editor(ws)
    item = (await editor.call("agent/steer", agentId=agent, content="steer"))["itemId"]
    await other.call("queue/hold", agentId=agent, itemId=item)
    await other.close()
    model.play(["a"])
    await editor.prompt(agent, "Start")
    assert "steer" in model.requests[0].text


async def test_a_message_comes_back_whole_and_as_it_was_composed(editor, ws, model):
    (ws / "a.txt").write_text("CONTENT")
    text = "long " * 50_000
    blocks = [
        {"type": "file", "uri": (ws / "a.txt").as_uri()},
        {"type": "image", "mediaType": "image/png", "data": "AAAA", "name": "a.png"},
        {"type": "document", "mediaType": "text/plain", "data": "QUJD", "name": "b.txt"},
        {"type": "document", "mediaType": "application/pdf", "data": "BBBB", "name": "c.pdf"},
    ]
    names = ["a.txt", "a.png", "b.txt", "c.pdf"]
    attachments = [{"name": n, "block": b} for n, b in zip(names, blocks, strict=True)]
    content, composed = (
        [{"type": "text", "text": text}, *blocks],
        {"text": text, "attachments": attachments},
    )
    agent = await editor.create(policy="read_only")

    item = await editor.call("agent/followUp", agentId=agent, content=content)
    assert item["attachments"] == names and "CONTENT" not in item["text"]
    assert await editor.call("queue/hold", agentId=agent, itemId=item["itemId"]) == composed
    assert await editor.call("queue/take", agentId=agent) == {"messages": [composed]}
    model.play(["a"])
    turn = (await editor.prompt(agent, content))["turnId"]
    assert await editor.call("agent/recall", agentId=agent, turnId=turn) == composed
    assert len(model.requests) == 1

    fork = (await editor.call("agent/fork", agentId=agent))["agentId"]
    started = (await editor.call("agent/snapshot", agentId=fork))["events"][0]
    assert started["attachments"] == names and "CONTENT" not in started["text"]
    assert await editor.call("agent/recall", agentId=fork, turnId=started["turnId"]) == composed
