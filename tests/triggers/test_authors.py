"""Whose write a change is: an agent never wakes itself, and chains end."""

import itertools
import os
import sys
from pathlib import Path

import pytest

from tests.support.model_server import Held, ToolCalls
from tests.triggers.project import WRITER, briefing, changed

EDIT = ToolCalls.one("edit_file", path="a.md", old="user", new="agent")
SHELL = ToolCalls.one("run_command", command="echo agent >> a.md; mkdir d; echo x > d/b.md")
MARKER = "marker{}.md"


@pytest.mark.parametrize("call", [EDIT, SHELL], ids=["tool", "shell"])
@pytest.mark.parametrize("is_open", [False, True])
async def test_w1_its_own_writes_never_fire_it(project, model, call, is_open):
    project.write("a.md", "start\n")
    editor = await project.watch(WRITER, files=["*.md"], debounce=0)
    editor.approve_all()
    model.add(call)
    if is_open:
        await editor.open("a.md")
        await editor.type("a.md", "user\n")
        await editor.save("a.md")
    else:
        project.write("a.md", "user\n")
    await project.ended()
    assert "agent" in (project.ws / "a.md").read_text()
    await project.nothing_ran(1, MARKER)


async def test_saving_or_undoing_its_edit_is_no_news_but_going_back_to_it_is(project, model):
    project.write("a.md", "start\n")
    project.profile(profile=WRITER, files=["*.md"])
    editor = await project.attach(options={"save": False})
    await editor.open("a.md")
    model.add(EDIT)
    await editor.type("a.md", "user\n")
    await editor.save("a.md")
    await project.ended()
    assert editor.is_dirty("a.md")
    await editor.save("a.md")
    await project.fate("a.md", "wrote it itself")

    for text in ("other\n", "agent\n"):
        await editor.type("a.md", text)
        await editor.save("a.md")
        assert f"+{text}" in briefing(await project.run())

    model.add(ToolCalls.one("create_file", path="b.md", content="x\n"))
    project.write("c.md", "x\n")
    await editor.call("agent/undo", agentId=(await project.ended())["agentId"])
    assert not (project.ws / "b.md").exists()
    await project.nothing_ran(4, MARKER)


async def test_a_background_job_ends_with_the_run_and_does_not_fire_it(project, model):
    command = "echo job > job.md; sleep 600"
    model.add(ToolCalls.one("run_command", command=command, background=True), held := Held())
    editor = await project.watch(WRITER, files=["*.md"])
    editor.approve_all()
    project.write("a.md", "user\n")
    await project.fate("job.md", ".")  # Queued, if it is seen before its author is recorded.
    held.release()
    await project.ended()
    await project.fate("job.md", "Dropped")
    await project.nothing_ran(1, MARKER)


async def test_a_sub_agents_write_is_its_own(project, model):
    project.write(".agentls/agents/helper.yaml", "extends: code\nrules: [{allow: edit_file}]\n")
    await project.watch(WRITER | {"subagents": ["helper"]}, files=["*.md"])
    model.add(ToolCalls.one("start_subagent", profile="helper", task="Edit"), EDIT)
    project.write("a.md", "user\n")
    await project.ended(), await project.ended()
    assert (project.ws / "a.md").read_text() == "agent\n"
    await project.nothing_ran(1, MARKER)


async def test_hooks_run_in_its_turn_and_a_formatter_does_not_fire_it(project, model):
    hooks = [
        {"event": "before_turn", "command": "cat > seen.json"},
        {"event": "after_tool", "command": "echo formatted >> a.md"},
    ]
    await project.watch(WRITER | {"hooks": hooks}, files=["*.md"])
    model.add(EDIT)
    project.write("a.md", "user\n")
    await project.ended()
    assert "created: a.md" in (project.ws / "seen.json").read_text()
    assert (project.ws / "a.md").read_text() == "agent\nformatted\n"
    await project.nothing_ran(1, MARKER)


async def test_what_its_mcp_call_writes_does_not_fire_it(project, model):
    server = {
        "command": sys.executable,
        "args": [str(Path(__file__).with_name("writing_server.py"))],
    }
    profile = {"policy": "read_only", "rules": [{"allow": "s/*"}], "mcp_servers": {"s": server}}
    await project.watch(profile, files=["*.md"])
    model.add(lambda request: ToolCalls.one(next(t for t in request.tools if "write" in t)))
    project.write("a.md", "user\n")
    await project.ended()
    assert (project.ws / "served.md").exists()
    await project.nothing_ran(1, MARKER)


async def test_an_agent_that_a_person_directs_fires_it(project, model):
    project.write("a.md", "user\n")
    editor = await project.watch(files=["*.md"])
    model.add(EDIT)
    await editor.prompt(await editor.create(profile=WRITER), "Edit")
    await editor.event("turn.started", trigger="watch/1")


def pass_on(targets):
    """Each profile's run writes one file."""
    serial = itertools.count()

    def step(request):
        target = targets.get(briefing(request).split()[1].rstrip("."))
        if request.results or not target:
            return "Done."
        return ToolCalls.one("create_file", path=f"{next(serial)}.{target}", content="x\n")

    return step


@pytest.mark.parametrize(
    ("targets", "runs", "report"),
    [
        ({"a": "b", "b": "a"}, 2, "a/1 → b/1 → a/1 is a loop"),
        ({"a": "b", "b": "c", "c": "d", "d": "e"}, 3, "a/1 → b/1 → c/1 → d/1 is longer than 3"),
    ],
)
async def test_w1_chains_are_bounded_and_reported(project, model, targets, runs, report):
    for name in targets:
        project.profile(name, WRITER, files=[f"*.{name}"])
    editor = await project.attach()
    model.default = pass_on(targets)
    for save in range(2):
        project.write("start.a", f"{save}\n")
        for _ in range(runs):
            await project.ended()
    await editor.message(report)
    triggers = await project.triggers()
    assert sum(trigger["runsLastHour"] for trigger in triggers) == 2 * runs
    assert triggers[1]["lastRuns"][0]["cause"].endswith("changed, by a/1")
    assert len(project.messages()) == 1


async def test_e15_the_users_save_during_a_command_fires_its_trigger(project, model):
    project.write("mine.md", "before\n")
    os.mkfifo(gate := project.ws / "gate")
    editor = await project.watch(files=["*.md"])
    editor.approve_all()
    await editor.open("mine.md")
    command = "echo x > made.md; echo ready; cat gate"
    model.add(ToolCalls.one("run_command", command=command))
    agent = await editor.create(profile="code")
    turn = editor.start("agent/prompt", agentId=agent, content="Go")
    await editor.event("tool.output")
    await editor.type("mine.md", "after\n")
    await editor.save("mine.md")
    assert changed(await project.run()) == ["modified: mine.md"]
    await project.fate("made.md", "an agent's command")

    gate.write_text("go\n")
    await turn
    await editor.call("agent/undo", agentId=agent)
    assert (project.ws / "mine.md").read_text() == "after\n"
    assert not (project.ws / "made.md").exists()
