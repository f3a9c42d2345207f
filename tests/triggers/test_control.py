"""Who triggers run for, the other causes of a run, and directing them by hand."""

import re

import pytest

from tests.support.cast import Cast, call, delegate, together
from tests.support.model_server import Held, Tokens, ToolCalls
from tests.triggers.project import WRITER, briefing, changed


@pytest.mark.parametrize("standalone", [False, True])
async def test_two_editors_cause_one_run_and_the_second_takes_over(project, model, standalone):
    first = await project.watch(files=["*.py"])
    second = await project.attach(standalone=standalone)
    model.add(held := Held())
    project.write("a.py", "x\n")
    await project.fate("a.py", "Another agentls process" if standalone else "went to a run")
    held.release()
    await first.event("turn.ended")
    if standalone:
        assert (await second.error("trigger/fire", triggerId="watch/1")).kind == "conflict"
    await first.close()
    await second.sync()
    second.events.clear()
    await project.nothing_ran(0)
    assert len(model.requests) == 2


async def test_only_for_editors_and_within_their_folders(project, model):
    project.write("one/a.py", "x\n")
    project.write("two/a.py", "x\n")
    project.profile(files=["one/*.py", "two/*.py"])
    script = await project.attach(options={"triggers": False})
    assert "no editor" in (await project.explain("one/a.py"))["reason"]
    project.write("one/a.py", "y\n")

    editor = await project.attach(project.ws / "one")
    await project.user.editor(project.ws, options={"triggers": False}, args=["--model", "x:y"])
    project.write("two/a.py", "y\n")
    model.add(ToolCalls.one("find_file", pattern="*.py"))
    project.write("one/b.py", "x\n")
    request = await project.run()
    assert changed(request) == ["created: b.py"]
    assert "b.py" in request.results[0] and "two/" not in request.results[0]
    await script.event("turn.ended")

    added = [{"uri": (project.ws / "two").as_uri(), "name": "two"}]
    await editor.notify(
        "workspace/didChangeWorkspaceFolders", event={"added": added, "removed": []}
    )
    await editor.sync()
    await project.triggers()
    project.write("two/a.py", "z\n")
    assert "-y\n+z\n" in briefing(await project.run())


async def test_a_run_outlives_the_editor_that_it_began_under(project, model):
    editor = await project.watch(files=["*.py"])
    model.add(held := Held())
    project.write("a.py", "x\n")
    await model.request(1)
    await editor.close()
    await project.attach()
    project.write("b.py", "x\n")
    assert "still at work" in (await project.explain("b.py"))["reason"]
    held.release()
    await project.ended()
    assert changed(await project.run()) == ["created: b.py"]


async def test_pause_holds_for_later_editors_and_loses_no_change(project):
    trigger = "{name: Saves, files: '*.py', prompt: Look., debounce: 0.05}"
    project.write(".agentls/agents/watch.yaml", f"extends: ask\ntriggers: [{trigger}]")
    editor = await project.attach()
    await editor.call("trigger/pause", triggerId=" watch/saves ")
    await editor.until(lambda: any(t["paused"] for t in told(editor)))
    await editor.close()
    editor = await project.attach()
    project.write("a.py", "x\n")
    await project.fate("a.py", "paused", "watch/Saves")
    await editor.call("trigger/resume", triggerId="watch/Saves")
    project.write("b.py", "x\n")
    assert changed(await project.run()) == ["created: b.py", "created: a.py"]
    await editor.until(lambda: [r["status"] for r in told(editor)[-1]["lastRuns"]] == ["completed"])
    assert told(editor)[-1]["description"] == "when *.py changes"


def told(editor):
    return [each for params in editor.received("trigger/changed") for each in params["triggers"]]


async def test_firing_by_hand_and_its_bad_input(project):
    project.profile()
    editor = await project.user.editor(project.ws, options={"triggers": False})
    assert (await editor.error("trigger/fire", triggerId="watch/1")).kind == "untrusted"
    project.editor = editor
    await project.trust()
    wrong = await editor.error("trigger/fire", triggerId="watch/2")
    assert wrong.kind == "not_found" and "watch/1" in wrong.message
    for path, kind in (("../x", "denied"), ("a\0b", "invalid_params")):
        assert (await editor.error("trigger/fire", triggerId="watch/1", paths=[path])).kind == kind
    fired = await editor.call("trigger/fire", triggerId="watch/1", paths=[editor.uri("a b.py")])
    assert briefing(await project.run()).endswith("changed:\na b.py")
    [run] = (await project.triggers())[0]["lastRuns"]
    assert (run["agentId"], run["cause"]) == (fired["agentId"], "by hand")


async def test_the_agents_of_old_runs_are_archived(project):
    editor = await project.watch()
    for _ in range(6):
        await editor.call("trigger/fire", triggerId="watch/1")
        await project.ended()
    first = project.events[0]["agentId"]
    await editor.until(
        lambda: any(p["agent"]["archived"] for p in editor.received("agent/changed"))
    )
    listed = [agent["agentId"] for agent in (await editor.call("agent/list"))["agents"]]
    assert len(listed) == 5 and first not in listed


async def test_an_interval_fires_again_and_again(project):
    await project.watch(every="1s")
    await project.ended(), await project.ended()
    second, first = (await project.triggers())[0]["lastRuns"][-2:]
    assert first["cause"] == "interval" and second["startedAt"] - first["startedAt"] >= 1


async def test_profiles_and_trust_reload_with_no_trigger_and_no_save(project):
    editor = await project.user.editor(project.ws)
    project.editor = editor
    project.write(".agentls/agents/watch.yaml", "policy: read_only\npolcy: 1\n")
    [mark] = await editor.marks(".agentls/agents/watch.yaml")
    assert mark["range"]["start"]["line"] == 1
    project.profile(files=["*.py"])
    await editor.no_marks(".agentls/agents/watch.yaml")

    await project.user.trust(project.ws)
    await editor.notification("trigger/changed")
    await project.nothing_ran(0)

    project.profile(files=["*.py", "*.txt"])
    await editor.notification("trigger/changed", triggers=[])
    assert await project.triggers() == []
    await project.trust()
    await project.nothing_ran(1, "marker{}.txt")


async def forward(editor, path, *diagnostics):
    listed = [{"line": 1, "severity": level, "message": text} for level, text in diagnostics]
    await editor.notify("editor/diagnostics", uri=editor.uri(path), diagnostics=listed)
    await editor.sync()


async def test_only_new_errors_that_last_fire_it(project):
    project.write(".gitignore", "built/\n")
    project.profile(diagnostics=True, exclude=["vendor/"], debounce="1h")
    editor = await project.attach(options={"diagnostics": True})
    await forward(editor, "a.py", ("error", "passing"))
    await forward(editor, "a.py", ("error", "undefined name"), ("warning", "unused"))
    for name in ("vendor/a.py", "built/a.py", ".env"):
        await forward(editor, name, ("error", "elsewhere"))
    await project.fate(".env", "Queued")
    project.profile(diagnostics=True, exclude=["vendor/"])
    assert briefing(await project.run()).endswith("problems:\na.py:1: error: undefined name")

    await forward(editor, "a.py")
    await forward(editor, "a.py", ("error", "undefined name"))
    await forward(editor, "b.py", ("error", "another"))
    assert briefing(await project.run()).endswith("problems:\nb.py:1: error: another")


async def test_errors_that_its_own_edit_brings_do_not_fire_it(project, model):
    project.write("a.py", "one\n")
    project.profile(profile=WRITER, diagnostics=True)
    editor = await project.attach(options={"diagnostics": True})
    model.add(ToolCalls.one("edit_file", path="a.py", old="one", new="two"))
    await forward(editor, "a.py", ("error", "one is wrong"))
    await project.ended()
    await forward(editor, "a.py", ("error", "two is wrong"))
    await project.fate("a.py", "own edits")


async def test_a_teams_work_is_part_of_the_run(project, model):
    def step(request):
        if request.results or ("spawn_teammate" in request.tools and len(request.prompts) > 1):
            return "Done."
        if "spawn_teammate" in request.tools:
            return ToolCalls.one("spawn_teammate", name="mate", profile="helper", prompt="Write")
        return ToolCalls.one("create_file", path="mate.py", content="x\n")

    project.write(".agentls/agents/helper.yaml", "extends: code\nrules: [{allow: create_file}]\n")
    await project.watch(WRITER | {"team": {"profiles": ["helper"]}}, files=["*.py"])
    model.default = step
    project.write("a.py", "x\n")
    await project.fate("mate.py", "wrote it itself")
    usage = await project.editor.call("usage/report", by="trigger")
    assert [row["key"] for row in usage["rows"]] == ["watch/1"]


def spawn(name, profile="ask"):
    return call("spawn_teammate", name=name, profile=profile, prompt="Go")


@pytest.mark.usefixtures("sandbox")
async def test_a_run_lasts_until_its_team_is_idle(project, model):
    project.write(".agentls/agents/helper.yaml", "extends: code\nrules: [{allow: run_command}]\n")
    editor = await project.watch(WRITER | {"team": {"profiles": ["helper"]}})

    def read(request):
        return call("read_job", job=int(re.search(r"\d+", request.results[0])[0]))

    cast, first, second = Cast(model), Held(call("send_mail", to="lead", text="Half")), Held(read)
    job = call("run_command", command="sleep 600", background=True)
    cast.play(lead=[spawn("mate", "helper")], mate=[job, first, second])
    lead = (await editor.call("trigger/fire", triggerId="watch/1"))["agentId"]
    await editor.event("turn.ended", agentId=lead)
    await editor.event("tool.ended", tool="run_command")
    first.release()
    await editor.event("turn.ended", agentId=lead)
    assert (await editor.error("trigger/fire", triggerId="watch/1")).kind == "agent_busy"
    second.release()
    await editor.call("agent/wait", agentId=lead, team=True)
    assert "running" in cast.last("mate").results[2]


@pytest.mark.parametrize("native", [False, True])
@pytest.mark.usefixtures("flat_usage")
async def test_a_teams_spent_budget_stops_all_with_one_message(project, model, native):
    project.profile(profile={"team": {"profiles": ["ask"]}} | WRITER, caps={"tokens_per_day": 3000})
    editor = await project.attach(native=native)
    look = ToolCalls([("list_dir", {"path": "."})], Tokens(input=600, output=0))
    Cast(model).play(lead=[together(spawn("a"), spawn("b"))], a=look, b=look)
    lead = (await editor.call("trigger/fire", triggerId="watch/1"))["agentId"]
    await editor.call("agent/wait", agentId=lead, team=True)
    assert 3000 <= (await project.triggers())[0]["usageToday"]["inputTokens"] < 4200
    assert ["tokens_per_day" in message for message in project.messages()] == [True]


async def test_an_old_run_is_archived_with_its_sub_agents_and_its_team(project, model):
    editor = await project.watch(WRITER | {"subagents": ["ask"], "team": {"profiles": ["ask"]}})
    held = Held()
    Cast(model).play(lead=[delegate("Sub", "ask"), spawn("mate")], mate=[held])
    for _ in range(6):
        lead = (await editor.call("trigger/fire", triggerId="watch/1"))["agentId"]
        await editor.event("turn.ended", agentId=lead)
        held.release()
        await editor.call("agent/wait", agentId=lead, team=True)

    def archived():
        told = (params["agent"] for params in editor.received("agent/changed"))
        return {agent["agentId"] for agent in told if agent["archived"]}

    await editor.until(lambda: len(archived()) == 3)
    assert len((await editor.call("agent/list"))["agents"]) == 5


async def test_any_trigger_can_report_findings(project, model):
    editor = await project.watch(files=["*.py"])
    model.add(call("report_findings", findings=[{"path": "a.py", "line": 2, "message": "Bad"}]))
    project.write("a.py", "x\ny\n")
    assert [mark["range"]["start"]["line"] for mark in await editor.marks("a.py")] == [1]
    assert "report_findings" in model.requests[0].tools
