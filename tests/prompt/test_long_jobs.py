"""What keeps a long job on its way: room in the context, and an end to going in circles."""

import json

import pytest

from tests.support.model_server import Answer, Text, Tokens, ToolCalls

WINDOW = 40_000


def is_summary(request):
    return request.system.startswith("Summarise")


def answer(request):
    return "SUMMARY" if is_summary(request) else "An answer. " * 100


@pytest.fixture
async def bounded(own_user, ws, model):
    """An editor whose model has a known window."""
    entry = {"context_window": WINDOW}
    models = {"openai-chat:scripted": entry, "anthropic:claude-sonnet-5-5": entry}
    own_user.write_config("config.yaml", json.dumps({"models": models}))
    own_user.env |= {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "test-key"}
    return await own_user.editor(ws, standalone=True)


def compactions(editor):
    return [event for event in editor.events if event["type"] == "history.compacted"]


async def test_old_output_is_cleared_in_few_steps_and_stays_so(own_user, bounded, ws, model):
    for n in range(40):
        (ws / f"{n}.txt").write_text(f"CONTENT-{n}- and some more words\n" * 200)
    model.play([ToolCalls.one("view_file", path=f"{n}.txt") for n in range(40)], default=answer)
    agent = await bounded.create(policy="read_only")

    await bounded.prompt(agent, "Read them all")

    assert 1 <= len(compactions(bounded)) <= 4 and not any(map(is_summary, model.requests))
    assert all(event["cleared"] for event in compactions(bounded))
    assert all(f"CONTENT-{n}-" in model.requests[n + 1].results[-1] for n in range(40))
    last = model.requests[-1]
    assert "CONTENT-0-" not in last.text and len(last.results) == 40
    assert len({request.system for request in model.requests}) == 1
    [info] = (await bounded.call("agent/list"))["agents"]
    assert info["context"]["window"] == WINDOW
    assert info["context"]["tokens"] == pytest.approx(last.size / 4, rel=0.3)

    await bounded.close()
    editor = await own_user.editor(ws, standalone=True)
    for one in (agent, (await editor.call("agent/fork", agentId=agent))["agentId"]):
        await editor.prompt(one, "And now?")
        assert model.requests[-1].results[:20] == last.results[:20]


async def test_compaction_waits_for_the_configured_share(bounded, model):
    schema = {"type": "object", "properties": {}}
    tools = [
        {"name": f"t{n}", "description": "word " * 450, "parameters": schema} for n in range(30)
    ]
    model.play([], default=answer)
    many_tools = await bounded.create(policy="read_only", tools=tools)
    for _ in range(6):
        await bounded.prompt(many_tools, "Go on")
    assert model.requests[-1].size / 4 > WINDOW * 0.45

    model.play([], default=Text("An answer. " * 100, usage=Tokens(404_500)))
    options = {"model": "anthropic:claude-sonnet-5-5", "features": ["web_search"]}
    searching = await bounded.create(policy="allow_all", options=options)
    for _ in range(4):
        assert (await bounded.prompt(searching, "Search"))["status"] == "completed"

    assert not compactions(bounded)


async def test_a_summary_keeps_the_live_task_the_plan_and_the_changed_files(editor, model):
    agent = await editor.create(policy="allow_all")
    plan = ToolCalls.one("update_plan", plan=[{"step": "STEP-ONE", "status": "in_progress"}])
    model.play([plan, ToolCalls.one("create_file", path="made.py", content="x\n")], default=answer)
    for words in ("The finished task", "THE LIVE TASK", "Yes, do it.", "Go on", "More"):
        await editor.prompt(agent, words)

    for _ in range(2):
        await editor.call("agent/compact", agentId=agent)
        await editor.prompt(agent, "And on")
        summary = model.requests[-1].prompts[0]
        assert all(one in summary for one in ("THE LIVE TASK", "Yes, do it.", "STEP-ONE"))
        assert "Files changed so far: made.py" in summary
        await editor.prompt(agent, "And on")

    assert sum(map(is_summary, model.requests)) == 2


@pytest.mark.parametrize("paths", [["."], [".", "./"]])
async def test_a_model_that_repeats_itself_is_told_and_then_stopped(editor, model, paths):
    model.play([ToolCalls.one("list_dir", path=path) for path in paths * 30], default="Done.")

    result = await editor.prompt(await editor.create(policy="read_only"), "Go")

    assert result["status"] == "limited" and "same call 10 times" in result["error"]["message"]
    told = [n for n, one in enumerate(model.requests) if "same result" in one.prompts[-1]]
    assert told[0] == 5 * len(paths) and len(model.requests) == 10 * len(paths)


async def test_the_same_call_goes_on_while_its_result_changes(editor, model):
    count = ToolCalls.one("run_command", command="echo >> n; wc -l n")
    model.play([*[count] * 12, "Done."])

    result = await editor.prompt(await editor.create(policy="allow_all"), "Go")

    assert result["status"] == "completed" and model.requests[-1].prompts == ["Go"]


async def test_a_call_that_the_output_limit_cuts_is_named_to_the_model(editor, ws, model):
    cut = Answer(calls=[("create_file", '{"path": "a.py", "content": "x = ')], cut_off=True)
    model.play([cut, "Done."], default=cut)
    agent = await editor.create(policy="allow_all")

    assert (await editor.prompt(agent, "Write"))["status"] == "completed"
    told = model.requests[1].prompts[-1]
    assert "cut off" in told and "create_file" in told and not (ws / "a.py").exists()
    assert (await editor.prompt(agent, "Again"))["status"] == "limited"
    assert len(model.requests) == 5


async def test_a_refused_prompt_stays_refused_after_a_rewind_or_a_fork(editor, model):
    hook = {"event": "before_turn", "command": "! grep -q FORBIDDEN"}
    agent = await editor.create(profile={"policy": "read_only", "hooks": [hook]})
    model.play([], default="Fine.")
    await editor.prompt(agent, "First")
    assert (await editor.prompt(agent, "FORBIDDEN"))["status"] == "failed"
    refused = (await editor.call("agent/history", agentId=agent))["entries"][-1]["entryId"]

    fork = (await editor.call("agent/fork", agentId=agent, entryId=refused))["agentId"]
    await editor.call("agent/rewind", agentId=agent, entryId=refused)

    for one in (agent, fork):
        assert (await editor.prompt(one, "Next"))["status"] == "completed"
        assert model.requests[-1].prompts == ["First", "Next"]
