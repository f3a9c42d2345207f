"""What each mode lets an agent do unasked, and who may change it."""

import os

import pytest

from tests.support.cast import write
from tests.support.judged_calls import Agent
from tests.support.model_server import Held, ToolCalls
from tests.support.steps import restart
from tests.support.user import BIN

NEW = {"path": "new.txt", "content": "new\n"}


async def test_ask_spares_only_commands_that_plainly_read(agent):
    asking = await agent(rules=[{"ask": "run_command", "command": "git log"}])
    expected = {
        "git status --short && git diff | head -20": "run",
        "cd . && ls -la; grep -rn x . 2>/dev/null; sed -n 1,5p a": "run",
        "git log": "ask",
        "git branch new": "ask",
        "git diff --out=a": "ask",
        "git -c core.pager=sh show": "ask",
        "find . -delete": "ask",
        "sort -ro a b": "ask",
        "sed -n '1w a' b": "ask",
        "cat a > b": "ask",
        "./cat a": "ask",
        "PATH=. ls": "ask",
        "source .venv/bin/activate && ls": "ask",
        "source .venv/bin/activate; git 'status -s'": "ask",
    }
    assert {command: await asking.judge(command) for command in expected} == expected
    assert await asking.judge("ls", unsandboxed=True) == "person"
    assert await (await agent(rules=[{"ask": "run_command"}])).judge("ls") == "ask"


async def test_ask_spares_no_git_command_that_could_show_what_a_rule_hides(agent):
    asking = await agent(rules=[{"deny": "view_file", "path": "private/**"}])
    expected = {"git show HEAD:private/a": "ask", "git log -p": "ask", "git status -s; ls": "run"}
    assert {command: await asking.judge(command) for command in expected} == expected


async def test_ask_spares_git_only_at_a_root(agent, ws):
    (ws / "sub").mkdir()
    asking = await agent()
    expected = {
        f"cd {ws} && git status": "run",
        "cd sub && ls": "run",
        "cd sub; git status": "ask",
        "git --no-pager -C . -C sub diff": "ask",
    }
    assert {command: await asking.judge(command) for command in expected} == expected
    assert await asking.judge("git status", cwd="sub") == "ask"


async def test_an_always_says_what_it_covers_and_holds_for_the_usual_spellings(agent):
    asking = await agent()
    first = "source .venv/bin/activate && python3 -m mypy a.py"
    given = await asking.call("run_command", "allow", "agent", command=first)
    assert given.approval["covers"] == "commands that start with `mypy`"
    expected = {
        "mypy --version": "run",
        ". venv/bin/activate; CI=1 .venv/bin/mypy src/*.py 2>&1 | tail -5": "run",
        "cd sub && timeout 9 python -m mypy --version": "run",
        "wc -l *.py": "run",
        "sort *.py": "ask",
        "git -C s* show": "ask",
        "git -C . diff a*": "run",
        "mypy; touch a": "ask",
        "source other.sh && mypy": "ask",
        "LD_PRELOAD=a.so mypy": "ask",
        "tools/mypy": "ask",
    }
    assert {command: await asking.judge(command) for command in expected} == expected


async def test_auto_asks_only_where_a_rule_or_a_person_is_needed(agent, ws):
    (ws / ".env").write_text("KEY=1\n")
    rules = [{"ask": "run_command", "command": "make"}, {"deny": "run_command", "command": "rm"}]
    auto = await agent(mode="auto", rules=rules)
    assert await auto.verdict("create_file", **NEW) == "run"
    assert await auto.judge("source .venv/bin/activate; touch made") == "run"
    assert (ws / "new.txt").exists() and (ws / "made").exists()
    assert [await auto.judge(command) for command in ("make", "CI=1 rm a")] == ["ask", "deny"]
    assert await auto.judge("touch a", unsandboxed=True) == "person"
    assert await auto.verdict("view_file", path=".env") == "person"
    assert await auto.verdict("create_file", path=".git/config", content="") == "person"
    assert await (await agent("read_only", mode="auto")).verdict("create_file", **NEW) == "deny"


async def test_the_mode_changes_during_a_turn_and_the_prompt_does_not(editor, model, ws):
    held = Held(write("c"))
    model.play([write("a"), write("b"), held, write("d"), "Done."])
    agent_id = await editor.create(policy="workspace_only")
    turn = editor.start("agent/prompt", agentId=agent_id, content="go", options={"mode": "ask"})
    first = await editor.event("approval.requested")
    assert first["offersAuto"]
    await editor.respond(first, mode="auto")
    await model.request(3)
    await editor.call("agent/configure", agentId=agent_id, options={"mode": "ask"})
    held.release()
    waiting = await editor.event("approval.requested")
    await editor.call("agent/configure", agentId=agent_id, options={"mode": "plan"})
    await editor.respond(waiting)
    await editor.respond(await editor.event("approval.requested", kind="plan"), "deny")

    assert (await turn)["status"] == "completed"
    assert sorted(path.name for path in ws.glob("?")) == ["a", "b"]
    assert len({(request.system, *request.tools) for request in model.requests}) == 1


async def test_a_project_needs_trust_for_auto_and_cannot_make_it_the_default(editor, user, ws):
    (profile := ws / ".agentls/agents/fast.yaml").parent.mkdir(parents=True)
    profile.write_text("policy: workspace_only\n")
    await user.trust(ws)
    profile.write_text("policy: workspace_only\nmode: auto\n")
    (ws / ".agentls/config.yaml").write_text("mode: auto\n")
    status = await editor.call("trust/status")
    assert status["state"] == "changed" and "(mode auto)" in status["asks"][0]
    assert "Only the user's own" in (await editor.call("profile/list"))["problems"][0]["message"]


@pytest.mark.usefixtures("sandbox")
async def test_a_plan_changes_nothing_until_it_is_accepted(user, model, ws):
    editor = await user.editor(ws, standalone=True)
    touch = ToolCalls.one("run_command", command="touch early")
    model.play([touch, write("early"), "Plan A.", "Plan B.", write("late"), "Done."])
    agent_id = await editor.create(policy="workspace_only", options={"mode": "plan"})
    editor.start("agent/prompt", agentId=agent_id, content="go")
    first = await editor.event("approval.requested")
    assert (first["kind"], first["args"]) == ("plan", {"plan": "Plan A."})
    assert "Read-only file system" in model.requests[1].results[0]
    await editor.respond(first, "deny", reason="Shorter.")
    second = await editor.event("approval.requested")
    assert "Shorter." in model.requests[3].prompts[-1]

    editor = await restart(user, editor)
    await editor.call("agent/subscribe", agentId=agent_id)
    answer = {"approvalId": second["approvalId"], "decision": "allow"}
    for wrong in ({"mode": "plan"}, {"args": {"plan": 1}}):
        assert (await editor.error("approval/respond", **answer, **wrong)).kind == "invalid_params"
    await editor.respond(second, mode="auto", args={"plan": "Plan C."})
    assert (await editor.event("turn.ended"))["text"] == "Done."
    assert "Plan C." in "".join(model.requests[4].prompts)
    assert (ws / "late").exists() and not (ws / "early").exists()


async def test_a_message_answers_a_waiting_plan(editor, model):
    model.play(["Plan A.", "Plan B."])
    agent_id = await editor.create(policy="workspace_only", options={"mode": "plan"})
    turn = editor.start("agent/prompt", agentId=agent_id, content="go")
    await editor.event("approval.requested")
    await editor.call("agent/steer", agentId=agent_id, content="Shorter.")
    await editor.respond(await editor.event("approval.requested"), "deny")
    assert (await turn)["text"] == "Plan B."


async def test_without_a_sandbox_no_mode_runs_a_command_unasked(user, ws, out, model):
    editor = await user.editor(ws, standalone=True, env={"PATH": f"{BIN}{os.pathsep}{out}"})
    for mode in ("ask", "auto"):
        assert await (await Agent.create(editor, model, mode=mode)).judge("ls") == "person"
    assert await (await Agent.create(editor, model, "read_only", mode="plan")).judge("ls") == "deny"


async def test_a_run_takes_the_users_defaults_and_can_leave_read_only(user, model, ws, out):
    model.play([write("a"), "No.", write("a"), "Yes.", "A plan.", write("b"), "Yes."])
    first = await user.run("run", "go", cwd=ws)
    assert "This run was read_only" in first.stderr and not (ws / "a").exists()
    more = ("--resume", "last", "--policy", "workspace-only", "--mode", "auto", "go on")
    second = await user.run("run", *more, cwd=ws)
    assert "read_only" not in second.stderr and (ws / "a").exists()

    planned = await user.run("run", "--mode", "plan", "--yes", "go", cwd=ws)
    assert (planned.returncode, planned.stdout) == (0, "A plan.\n")

    (out / "config.yaml").write_text("profile: code\nmode: auto\n")
    assert (await user.run("run", "--config", out, "go", cwd=ws)).returncode == 0
    assert (ws / "b").exists()
