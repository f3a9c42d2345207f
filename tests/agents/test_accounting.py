"""Every request that was sent enters the ledger and the caps, however it ended."""

import pytest

from tests.support.model_server import Held, HttpError, Text, Truncated

PRICED = """
retries: {attempts: 3, first_delay: 0.01}
models:
  "openai-chat:scripted": {price: {input: 3, output: 15}}
"""
LONG = Text(["word " * 40_000, "the end"])


async def spent(editor, agent):
    return (await editor.call("usage/report", agentId=agent))["total"]


async def test_a_cancelled_stream_is_estimated_and_the_money_cap_holds(own_user, ws, model):
    own_user.write_config("config.yaml", PRICED)
    editor = await own_user.editor(ws, standalone=True)
    model.play([Held(LONG, after=1)], default="more")
    agent = await editor.create(policy="read_only", options={"limits": {"agent": {"cost": 0.5}}})
    turn = editor.start("agent/prompt", agentId=agent, content="Go")
    await editor.event("text.delta")
    await editor.call("agent/cancel", agentId=agent)

    usage = await spent(editor, agent)
    assert usage == (await turn)["usage"] and usage["requests"] == 1
    assert usage["inputTokens"] > 100 and 40_000 <= usage["outputTokens"] <= 70_000
    assert (await editor.prompt(agent, "Again"))["status"] == "limited"
    assert len(model.requests) == 1

    # A total says how much of it has no price.
    options = {"model": "openai-chat:unpriced", "limits": None}
    await editor.call("agent/configure", agentId=agent, options=options)
    assert "unpricedRequests" not in (await editor.prompt(agent, "Again"))["usage"]
    total, info = await spent(editor, agent), await editor.call("agent/wait", agentId=agent)
    assert total == info["usage"]
    assert (total["cost"], total["unpricedRequests"]) == (usage["cost"], 1)


@pytest.mark.parametrize(("cap", "status"), [(1, "limited"), (2, "limited"), (3, "completed")])
async def test_each_broken_attempt_counts_before_the_next(editor, model, cap, status):
    model.play([Truncated("half"), Truncated("half", abrupt=True), "whole"])
    agent = await editor.create(policy="read_only", options={"limits": {"turn": {"requests": cap}}})

    assert (await editor.prompt(agent, "Go"))["status"] == status
    assert len(model.requests) == (await spent(editor, agent))["requests"] == cap


async def test_a_request_that_the_provider_turned_away_costs_nothing(editor, model):
    model.play([HttpError(400)])
    agent = await editor.create(policy="read_only")
    assert (await editor.prompt(agent, "Go"))["usage"]["requests"] == 0


async def test_a_compaction_counts_when_it_breaks_or_is_cancelled_and_keeps_the_caps(editor, model):
    model.play(["word " * 500])
    agent = await editor.create(policy="read_only", options={"limits": {"agent": {"requests": 3}}})
    await editor.prompt(agent, "Go")
    model.play([Truncated("half"), Held("summary")])
    compacting = editor.start("agent/compact", agentId=agent)
    await model.request(2)
    await editor.call("agent/cancel", agentId=agent)
    with pytest.raises(Exception, match=r"(?i)cancel"):
        await compacting

    assert (await spent(editor, agent))["requests"] == 3
    assert (await editor.error("agent/compact", agentId=agent)).kind == "limit"


async def test_a_request_that_a_crash_broke_off_counts_once(own_user, ws, model):
    model.play([Held(LONG, after=1), "done"])
    editor = await own_user.editor(ws, standalone=True)
    agent = await editor.create(policy="read_only")
    editor.start("agent/prompt", agentId=agent, content="Go")
    await editor.event("text.delta")
    await own_user.kill_server(editor)

    editor = await own_user.editor(ws, standalone=True)
    usage = (await editor.call("agent/resume", agentId=agent))["usage"]
    assert usage == await spent(editor, agent)
    assert usage["requests"] == 2 and usage["inputTokens"] > 100
