"""What the model is told at the start, and the tools that plan and explore."""

import json
from datetime import date

from tests.support.model_server import Text, Tokens, ToolCalls
from tests.support.providers import ANTHROPIC, DIALECTS, provider_env

MAX_FIRST_REQUEST_BYTES = 14_000


async def test_the_first_request_of_code_is_complete_and_small(user, ws, model):
    (ws / ".git/HEAD").write_text("ref: refs/heads/fix/login\n")
    (ws / ".gitignore").write_text("built\n")
    for name in ("built", "src", *(f"some-long-name-{n}.py" for n in range(200))):
        (ws / name).touch() if "." in name else (ws / name).mkdir()
    able = {"options": {"diagnostics": True, "navigation": True}}
    editor = await user.editor(ws, env=provider_env(model.url), **able)
    model.play([], default="Hello.")
    days = {date.today()}

    for name in DIALECTS:
        await editor.prompt(await editor.create(profile="code", model=name), "Hi")

    days.add(date.today())
    for request in model.requests:
        assert request.size < MAX_FIRST_REQUEST_BYTES and request.prompts == ["Hi"]
        assert {"update_plan", "explore", "read_job", "find_definition"} <= set(request.tools)
        facts = ("Linux", "bash", str(ws), "fix/login", "held: src/, ", "sandbox", "mode is ask")
        assert all(fact in request.system for fact in facts) and "built" not in request.system
        assert any(day.isoformat() in request.system for day in days)
    assert len({request.system for request in model.requests}) == len(DIALECTS)


async def test_the_command_prints_what_is_sent_and_needs_no_model(user, editor, ws, model):
    model.play(["Hello."])
    await editor.prompt(await editor.create(profile="code"), "Hi")

    shown = json.loads((await user.run("prompt", "--json", cwd=ws)).stdout)
    keyless = await user.run("prompt", "--profile", "review", "--model", ANTHROPIC, cwd=ws)
    modelless = await user.run("prompt", "--mode", "plan", cwd=ws, env={"AGENTLS_MODEL": None})

    assert shown["instructions"] == model.requests[0].system
    assert [tool["name"] for tool in shown["tools"]] == model.requests[0].tools
    assert "report_findings: " in keyless.stdout and "The mode is plan" in modelless.stdout
    assert len((await editor.call("agent/list"))["agents"]) == len(model.requests) == 1


async def test_the_cursor_reaches_the_model_unless_its_file_is_closed_to_it(editor, ws, model):
    model.play([], default="Hello.")
    rules = [{"deny": "view_file", "path": "private.py"}]
    (ws / "private.py").touch()
    agent = await editor.create(profile={"policy": "read_only", "rules": rules})

    for path in (ws / "a.py", ws / "private.py", ws / ".env", ws.parent / "outside.py"):
        cursor = {"type": "cursor", "uri": path.as_uri(), "line": 3, "column": 7}
        await editor.prompt(agent, [{"type": "text", "text": "Why?"}, cursor])

    first, *others = model.requests[-1].prompts
    assert "a.py:3:7" in first and others == ["Why?"] * 3
    started = await editor.event("turn.started")
    assert started["text"] == "Why?" and not started.get("attachments")
    assert "private.py" not in model.requests[-1].text


async def test_the_plan_is_on_the_board_and_in_the_terminal(user, editor, ws, model):
    def plan(**steps):
        listed = [{"step": step, "status": status} for step, status in steps.items()]
        return ToolCalls.one("update_plan", plan=listed)

    first = plan(Read="in_progress", Fix="pending", Rest="pending")
    answer = Text("Done.", usage=Tokens(1000, cache_read=900))
    model.play([first, plan(Read="completed", Test="in_progress"), answer])

    result = await user.run("run", "--profile", "code", "Go", cwd=ws)

    [agent] = (await editor.call("agent/list"))["agents"]
    tasks = (await editor.call("task/list", agentId=agent["agentId"]))["tasks"]
    assert [(task["title"], task["status"]) for task in tasks] == [
        ("Read", "completed"),
        ("Test", "in_progress"),
        ("Rest", "cancelled"),
    ]
    shown = (await user.run("agents", "show", "last", cwd=ws)).stdout
    assert result.returncode == 0 and agent["context"]["tokens"] > 0
    for words in ("Plan, 1 of 2 done: Test", "% cached)", "context "):
        assert words in shown


async def test_an_explorer_only_reads_and_only_its_answer_comes_back(editor, ws, model):
    (ws / "a.py").write_text("LONG-CONTENT\n")
    model.play(
        [
            ToolCalls.one("explore", task="Where is it?"),
            ToolCalls([("view_file", {"path": "a.py"}), ("delete_file", {"path": "a.py"})]),
            "It is at a.py:1.",
            "Found.",
        ]
    )
    agent = await editor.create(profile={"extends": "code", "disable": ["search_dir"]})

    assert (await editor.prompt(agent, "Find it"))["text"] == "Found."

    explorer, last = model.requests[2:]
    assert set(explorer.tools) == {"view_file", "list_dir", "find_file"}
    assert "LONG-CONTENT" in explorer.text and "LONG-CONTENT" not in last.text
    assert last.results == ["It is at a.py:1."] and (ws / "a.py").exists()
