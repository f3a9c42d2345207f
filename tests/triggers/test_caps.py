"""A spent budget causes no model call, and one message."""

import pytest

from tests.support.model_server import Tokens, ToolCalls
from tests.triggers.project import changed

LOOK = ToolCalls([("list_dir", {"path": "."})], Tokens(input=600, output=0))
PRICED = 'models: {"openai-chat:scripted": {price: {input: 1000, output: 0}}}\n'


async def saves_in_vain(project, model):
    """Returns the cap's message."""
    calls = len(model.requests)
    for number in range(3):
        project.write("more.py", f"{number}\n")
        await project.fate("more.py", "Queued")
    error = await project.editor.error("trigger/fire", triggerId="watch/1")
    [trigger], explained = await project.triggers(), await project.explain("more.py")
    assert (error.kind, explained["fires"]) == ("limit", False)
    assert explained["reason"] == trigger["blocked"] and len(model.requests) == calls
    return trigger["blocked"]


async def test_runs_an_hour_survive_a_restart_and_a_deleted_agent(own_project, model):
    project = own_project
    editor = await project.watch(files=["*.py"], caps={"runs_per_hour": 1})
    project.write("a.py", "x\n")
    await editor.call("agent/delete", agentId=(await project.ended())["agentId"])
    await editor.close()
    await project.user.run("daemon", "stop")

    editor = await project.attach()
    project.write("b.py", "x\n")
    await editor.message("1 run an hour")
    assert "caps.runs_per_hour" in await saves_in_vain(project, model)
    assert len(project.messages()) == 1


async def test_what_a_cap_held_back_runs_when_it_lifts(project):
    editor = await project.watch(files=["*.py"])
    project.profile(files=["*.py"], caps={"runs_per_hour": 0})
    await project.triggers()
    project.write("a.py", "x\n")
    await editor.message("0 runs an hour")
    project.profile(files=["*.py"])
    assert changed(await project.run()) == ["created: a.py"]


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.parametrize("cap", [{"tokens_per_day": 1000}, {"cost_per_day": 1}])
async def test_a_days_cap_is_checked_before_every_model_call(project, model, tmp_path, cap, native):
    project.profile(files=["*.py"], caps=cap)
    (project.ws / ".agentls").rename(folder := tmp_path / "config")
    (folder / "config.yaml").write_text(PRICED)
    editor = await project.attach(args=["--config", folder], native=native)
    model.default = LOOK
    project.write("a.py", "x\n")
    ended = await project.ended("limited")
    assert len(model.requests) == 2 and f"caps.{next(iter(cap))}" in ended["error"]["message"]
    await editor.message(await saves_in_vain(project, model))
    assert len(project.messages()) == 1


async def test_without_a_price_the_token_cap_serves(project, model):
    await project.watch(files=["*.py"], caps={"tokens_per_day": 1500, "cost_per_day": 0.0001})
    model.default = LOOK
    project.write("a.py", "x\n")
    await project.ended("limited")
    assert len(model.requests) == 3
    [trigger] = await project.triggers()
    assert trigger["usageToday"]["inputTokens"] == 1800 and "cost" not in trigger["usageToday"]


@pytest.mark.usefixtures("flat_usage")
async def test_what_descendants_spend_counts(project, model):
    profile = {"policy": "read_only", "subagents": ["ask"]}
    await project.watch(profile, files=["*.py"], caps={"tokens_per_day": 1000})
    model.play([ToolCalls.one("start_subagent", profile="ask", task="Look")], default=LOOK)
    project.write("a.py", "x\n")
    await project.ended("limited"), await project.ended("limited")
    assert len(model.requests) == 3
    await saves_in_vain(project, model)


async def test_with_no_model_it_says_so_once_and_leaves_no_agent(project):
    project.profile(files=["*.py"])
    editor = await project.attach(env={"AGENTLS_MODEL": None})
    for name in ("a.py", "b.py"):
        project.write(name, "x\n")
        await project.fate(name, "could not start")
    await editor.message("watch/1 cannot run")
    assert len(project.messages()) == 1
    assert (await editor.call("agent/list"))["agents"] == []
