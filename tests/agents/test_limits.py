"""Limits, the ledger, options and structured output."""

import pytest

from tests.support.model_server import Answer, HttpError, Text, Tokens, ToolCalls

LOOK = ToolCalls([("list_dir", {"path": "."})], Tokens(100, 20, cache_read=40))
PRICED = """
retries: {attempts: 1}
models:
  "openai-chat:scripted": {price: {input: 1000, output: 1000}}
"""


@pytest.mark.parametrize(
    ("scope", "name", "cap", "requests"),
    [
        ("turn", "requests", 2, 2),
        ("turn", "tokens", 250, 3),
        ("turn", "seconds", 0, 0),
        ("agent", "requests", 1, 1),
        ("agent", "toolCalls", 2, 3),
    ],
)
async def test_a_limit_ends_the_turn_and_names_itself(editor, model, scope, name, cap, requests):
    model.play([], default=LOOK)
    agent = await editor.create(policy="read_only", options={"limits": {scope: {name: cap}}})

    result = await editor.prompt(agent, "Go")

    assert (result["status"], result["error"]["kind"]) == ("limited", "limit")
    assert f"limits.{scope}.{name.replace('C', '_c')}" in result["error"]["message"]
    assert len(model.requests) == requests
    await editor.call("agent/configure", agentId=agent, options={"limits": None})
    model.play(["done"])
    assert (await editor.call("agent/retry", agentId=agent))["text"] == "done"


async def test_a_model_that_repeats_a_failing_call_is_stopped(editor, model):
    model.play([], default=ToolCalls.one("view_file", path="missing.txt"))
    result = await editor.prompt(await editor.create(policy="read_only"), "Go")

    assert result["status"] == "limited" and "same failing call" in result["error"]["message"]
    assert len(model.requests) == 5


async def test_a_reply_that_was_cut_off_can_be_continued(editor, model):
    model.play([Answer("half", cut_off=True), "rest"])
    agent = await editor.create(policy="read_only")

    assert (await editor.prompt(agent, "Go"))["status"] == "limited"
    assert (await editor.call("agent/retry", agentId=agent))["text"] == "rest"
    assert "half" in model.requests[1].text


async def test_money_needs_a_price_and_a_fallback_takes_over(own_user, ws, model):
    editor = await own_user.editor(ws)
    agent = await editor.create(policy="read_only", options={"limits": {"turn": {"cost": 0.2}}})
    assert (await editor.error("agent/prompt", agentId=agent, content="Go")).kind == "no_price"

    own_user.write_config("config.yaml", PRICED)
    model.play([], default=LOOK)
    result = await editor.prompt(agent, "Go")
    assert result["status"] == "limited" and result["usage"]["cost"] == pytest.approx(0.24)

    model.play([HttpError(503), LOOK, "spare"])
    spare = await editor.create(policy="read_only", options={"fallbackModel": "openai-chat:spare"})
    assert (await editor.prompt(spare, "Go"))["text"] == "spare"
    assert [r.json["model"] for r in model.requests] == ["scripted", "spare", "spare"]
    assert (await editor.event("request.retry"))["model"] == "openai-chat:spare"


async def test_the_ledger_sums_by_each_key_and_outlives_an_agent(editor, model):
    model.play([LOOK, Text("a", usage=Tokens(1, 2)), Text("b", usage=Tokens(3, 4))])
    first, second = [await editor.create(policy="read_only") for _ in range(2)]
    await editor.prompt(first, "Go")
    await editor.prompt(second, "Go")
    await editor.call("usage/add", agentId=second, source="search", cost=0.5)
    await editor.call("agent/delete", agentId=first)

    async def report(by):
        rows = (await editor.call("usage/report", by=by))["rows"]
        return {row["key"]: row["usage"] for row in rows}

    agents = await report("agent")
    assert (agents[first]["inputTokens"], agents[first]["cacheReadTokens"]) == (101, 40)
    assert (agents[first]["toolCalls"], agents[second]["cost"]) == (1, 0.5)
    assert list(await report("model")) == ["openai-chat:scripted", "search"]
    assert len(await report("turn")) == 3
    assert (await editor.call("usage/report", by="day"))["total"]["outputTokens"] == 26


async def test_options_hold_for_one_turn_or_from_now_on(editor, model):
    model.play([], default="ok")
    profile = {"policy": "read_only", "instructions": "Be OWN, {{state.who}}."}
    agent = await editor.create(profile=profile)
    await editor.call("state/set", agentId=agent, key="who", value="Ada", scope="workspace")
    lasting = {"extraInstructions": "Be EXTRA.", "tools": ["view_*"]}
    once = {"instructions": "Be NEW.", "model": "openai-chat:other", "modelSettings": {"seed": 7}}

    await editor.call("agent/configure", agentId=agent, options=lasting)
    await editor.prompt(agent, "one", options=once)
    await editor.prompt(agent, "two")

    one, two = model.requests
    assert "NEW" in one.system and "OWN" not in one.system and "EXTRA" in one.system
    assert (one.json["model"], one.json["seed"]) == ("other", 7)
    assert "Be OWN, Ada." in two.system and "EXTRA" in two.system
    assert (two.json["model"], two.tools, "seed" in two.json) == ("scripted", ["view_file"], False)


async def test_structured_output_is_validated_with_bounded_retries(editor, model):
    schema = {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}
    model.play(["four", '{"n": "4"}', 'Here:\n```json\n{"n": 4}\n```'], default="no")
    agent = await editor.create(policy="read_only")

    assert (await editor.prompt(agent, "Count", outputSchema=schema))["output"] == {"n": 4}
    assert "not of type 'integer'" in model.requests[2].prompts[-1]
    failed = await editor.prompt(agent, "Again", outputSchema=schema)
    assert (failed["error"]["kind"], len(model.requests)) == ("invalid_output", 6)
    wrong = await editor.error("agent/prompt", agentId=agent, content="x", outputSchema={"type": 5})
    assert wrong.kind == "invalid_params"


async def test_a_schema_never_makes_the_daemon_download(editor, model):
    model.play(["1"])
    agent = await editor.create(policy="read_only")
    result = await editor.prompt(agent, "Go", outputSchema={"$ref": f"{model.url}/v1/models"})

    assert result["status"] == "failed" and "not inside it" in result["error"]["message"]
