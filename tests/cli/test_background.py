"""Reviews in CI, `findings`, `triggers`, `watch` and `team`."""

import json
import re
import subprocess

import pytest

from tests.support.model_server import HttpError, ToolCalls

FINDING = {"path": "a b.py", "line": 2, "message": "Divides by zero", "old": "1 / 0", "new": "1"}
REVIEW = [ToolCalls.one("report_findings", findings=[FINDING]), "One fault."]
DOCS = """\
policy: workspace_only
triggers:
  - {name: sync, files: ["*.py"], prompt: Sync the docs., debounce: 0.05, caps: {runs_per_hour: 1}}
"""


@pytest.fixture
def git(user, ws):
    def run(*args):
        subprocess.run(["git", *args], cwd=ws, env=user.env, check=True, capture_output=True)

    (ws / "a b.py").write_text("x = 1\n")
    run("add", ".")
    run("commit", "-m", "Start")
    return run


async def test_a_review_of_the_uncommitted_changes(cli, model, ws, git):
    clean = await cli("run", "--profile", "review", "--format", "json", "--fail-on", "any")
    assert (json.loads(clean.stdout), model.requests) == ({"findings": []}, [])

    (ws / "a b.py").write_text("x = 1\ny = 1 / 0\n")
    (ws / ".env").write_text("KEY=made-up-marker\n")
    model.play(REVIEW)
    done = await cli("run", "--profile", "review")
    assert done.stdout == "One fault.\na b.py:2: warning: Divides by zero\n  -1 / 0\n  +1\n"
    assert "+y = 1 / 0" in model.requests[0].prompts[0]
    assert "made-up-marker" not in model.requests[0].text and ".env" in done.stderr

    finding = (await cli("findings")).stdout.splitlines()[1].split()[0]
    await cli("findings", "dismiss", finding)
    assert (await cli("findings")).stderr == "No findings.\n"


async def test_sarif_for_a_branch_fails_each_time(cli, model, ws, git):
    git("checkout", "-b", "work")
    (ws / "a b.py").write_text("x = 1\ny = 1 / 0\n")
    git("commit", "-am", "Break it")
    review = ("run", "--profile", "review", "--base", "main", "--format", "sarif", "--fail-on")
    for severity, status in (("error", 0), ("warning", 1)):
        model.play(REVIEW)
        log = json.loads((await cli(*review, severity, status=status)).stdout)
        [result] = log["runs"][0]["results"]
        assert (log["version"], result["level"]) == ("2.1.0", "warning")
        assert result["locations"][0]["physicalLocation"] == {
            "artifactLocation": {"uri": "a%20b.py", "uriBaseId": "%SRCROOT%"},
            "region": {"startLine": 2, "endLine": 2},
        }
        [change] = result["fixes"][0]["artifactChanges"]
        region = {"startLine": 2, "startColumn": 5, "endLine": 2, "endColumn": 10}
        assert change["replacements"] == [
            {"deletedRegion": region, "insertedContent": {"text": "1"}}
        ]
    model.play([HttpError(401)])
    log = json.loads((await cli(*review, "any", status=1)).stdout)
    assert log["runs"][0]["invocations"] == [{"executionSuccessful": False}]


async def test_triggers_are_listed_paused_explained_and_fired(cli, user, model, ws, profile):
    profile("docs", DOCS)
    (ws / "a.py").write_text("x = 1\n")
    assert "agentls trust" in (await cli("watch", status=2)).stderr
    await user.trust(ws)
    await cli("triggers", "pause", "docs/sync")
    assert (await cli("triggers")).stdout.splitlines()[1].split()[:2] == ["docs/sync", "paused"]
    assert "does not fire" in (await cli("triggers", "explain", "a.txt")).stdout
    await cli("triggers", "resume", "docs/sync")
    model.play(["Nothing to do."])
    fired = await cli("triggers", "fire", "docs/sync", "a.py", "--wait")
    assert fired.stdout == "Nothing to do.\n"
    assert "completed" in (await cli("triggers", "runs", "docs/sync")).stdout


async def test_watch_runs_a_trigger_and_takes_its_approval(terminal, user, model, ws, profile):
    profile("docs", DOCS)
    await user.trust(ws)
    model.play([ToolCalls.one("create_file", path="a.md", content="x\n"), "Docs written."])
    watch = terminal("watch")
    await watch.see("q quits")
    (ws / "a.py").write_text("x = 1\n")
    await watch.see("1 approval waiting")
    assert "Allow?" not in watch.text
    watch.type("a")
    await watch.answer("Allow?", "y")
    await watch.see("Docs written.")
    (ws / "a.py").write_text("x = 2\n")
    await watch.see("warning: ")
    watch.type("q")
    assert await watch.status() == 0
    assert (ws / "a.md").read_text() == "x\n"
    assert watch.echoes and "TRIGGER" not in watch.text


async def test_directing_a_team(cli, client, model):
    model.play([], default="Noted.")
    lead = await client.create(profile={"policy": "read_only", "team": {"profiles": ["ask"]}})
    member = (await cli("team", "spawn", "tester", "ask")).stdout.strip()
    rows = (await cli("team", "--agent", member)).stdout.splitlines()[1:]
    assert [row.split()[0] for row in rows] == [lead.id, member]
    assert rows[1].endswith("└ tester")

    await cli("team", "add", "Parse", "--id", "a")
    await cli("team", "add", "Test", "--id", "b", "--after", "a")
    assert "blocked" in (await cli("team", "board")).stdout
    await cli("team", "update", "a", "--status", "completed")
    assert not any(task.blocked for task in await lead.team.tasks())

    await cli("team", "send", "tester", "Start with b")
    assert "Start with b" in (await model.request(1)).text
    assert "user → tester" in (await cli("team", "mail")).stdout


async def test_a_request_waits_for_its_reply(cli, client, model):
    def reply(request):
        mail_id = re.search(r"mail-\w+", request.prompts[-1])[0]
        return ToolCalls.one("reply_mail", id=mail_id, text="Two\ntests")

    model.play([reply], default="Replied.")
    lead = await client.create(profile={"policy": "read_only", "team": {"profiles": ["ask"]}})
    await lead.team.spawn("tester", "ask")
    done = await cli("team", "send", "tester", "What is left?", "--wait")
    assert done.stdout.startswith("tester → user") and done.stdout.endswith("\n  Two\n  tests\n")
    await lead.wait(team=True)


async def test_run_asks_for_each_teammate_by_name_after_the_lead_is_done(
    terminal, user, model, ws, profile
):
    def step(request):
        name = request.prompts[0].split()[-1]
        if request.results:
            return "Over."
        if name == "go":
            mates = [{"name": n, "profile": "code", "prompt": f"Write {n}"} for n in ("ada", "bo")]
            return ToolCalls([("spawn_teammate", mate) for mate in mates])
        return ToolCalls.one("create_file", path=f"{name}.txt", content="x\n")

    profile("boss", "policy: workspace_only\nteam: {profiles: [code]}\n")
    await user.trust(ws)
    model.play([], default=step)
    run = terminal("run", "--profile", "boss", "go")
    for times in (1, 2):
        await run.answer("Allow?", "y", times)
    assert await run.status() == 0
    for name in ("ada", "bo"):
        assert f"? [{name}] Write {name}.txt" in run.lines
        assert (ws / f"{name}.txt").exists()
