"""Jobs on a real Temporal server, with real workers and git."""

import asyncio
import base64
import json
import re
import signal

import pytest

from tests.support.fleet import branches, by_name, commit, in_steps, remote, shell
from tests.support.git import git
from tests.support.model_server import Held, Tokens, ToolCalls

pytestmark = [pytest.mark.editor, pytest.mark.xdist_group("fleet")]

COMMIT = shell("cat name >> done && git add -A && git commit -qm Done")


def configured(fleet, text, name="config.yaml"):
    """Flags for a worker with this configuration."""
    path = fleet.folder / "config" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return "--config", fleet.folder / "config"


async def test_thirty_repositories_survive_a_killed_worker_and_server(
    fleet, temporal, model, tmp_path
):
    repos = [remote(tmp_path, f"r{number}") for number in range(30)]
    held = Held("Done")
    model.default = in_steps(COMMIT, held)
    doomed = await fleet.worker("--slots", "1")
    job = await fleet.start(repos, check="cmp name done", limits={"heartbeat": 8})
    await model.request(2)
    model.default = in_steps(COMMIT, "Done")
    survivor, _ = await asyncio.gather(fleet.worker("--slots", "2"), fleet.worker("--slots", "2"))
    doomed.kill()
    await fleet.note(survivor, "succeeded")
    temporal.kill()
    await asyncio.to_thread(temporal.start)

    await fleet.end(job)

    for repo in repos:
        assert branches(repo) == ["main", "work"]
        assert git(repo, "show", "work:done") == repo.stem
        assert git(repo, "log", "--format=%s", "main..work") == "Done"
    told = [r for r in model.requests if any("was interrupted" in text for text in r.prompts)]
    assert any(request.results for request in told)


async def test_each_fault_fails_its_own_run_with_the_cause(fleet, temporal, model, tmp_path):
    names = ("good", "setup", "refuses", "taken", "check")
    good, setup, refuses, taken, check = (remote(tmp_path, name) for name in names)
    hook = refuses / "hooks/update"
    hook.write_text('#!/bin/sh\ncase $1 in refs/heads/*) echo "Protected here"; exit 1;; esac\n')
    hook.chmod(0o755)
    commit(taken, "work", {"theirs": "x"})
    theirs = git(taken, "rev-parse", "work")
    fleet.user.env["OPENAI_API_KEY"] = key = "a-key-of-the-worker"
    model.default = in_steps(COMMIT, "Done")
    await fleet.worker()
    job = fleet.job(
        [good, tmp_path / "absent.git", setup, refuses, taken, check, {"url": good, "ref": "nope"}],
        branch="work",
        setup="touch litter; env; ! grep setup name || { echo No compiler; exit 3; }",
        check="touch report; ! grep check name",
        limits={"checks": 2},
    )
    assert "listed twice" in await fleet("run", job, status=2)
    keys = json.loads(job.read_text())
    keys["repos"][-1]["url"] = remote(tmp_path, "ref")

    result = await fleet("run", fleet.job(**keys), status=1)

    runs = by_name(result)
    assert runs.pop("good")["commit"] == git(good, "rev-parse", "work")
    assert git(good, "ls-tree", "--name-only", "work").split() == ["done", "name"]
    causes = {
        "absent": "does not appear to be a git repository",
        "setup": "No compiler",
        "refuses": "Protected here",
        "taken": "not this run's",
        "check": "check failed",
        "ref": "couldn't find remote ref nope",
    }
    for name, run in runs.items():
        assert run["status"] == "failed" and causes[name] in run["detail"], run
    assert [branches(repo) for repo in (setup, refuses, check)] == [["main"]] * 3
    assert git(taken, "rev-parse", "work") == theirs
    (sent_back,) = [r for r in model.requests if "The check failed" in r.prompts[-1]]
    assert "check\n[Exit status 1]" in sent_back.prompts[-1]
    log = await fleet("logs", result["jobId"], "setup")
    assert "PATH=" in log["commands"][0]["output"] and key not in str(log)
    payloads = re.findall(r'"data": "(.*?)"', temporal.history(result["jobId"]))
    history = b"".join(map(base64.b64decode, payloads)).decode()
    assert "No compiler" in history and key not in history

    hook.unlink()
    asked = len(model.requests)
    again = await fleet("retry", result["jobId"], "refuses", status=1)
    assert by_name(again)["refuses"]["status"] == "succeeded"
    assert (branches(refuses), len(model.requests)) == (["main", "work"], asked)


async def test_cancelled_work_can_be_pulled_and_a_leaving_worker_hands_over(fleet, model, tmp_path):
    repo = remote(tmp_path, "app", {"old/file": "x"})
    model.play([COMMIT, shell("echo half > draft; rm -r old; ln -s draft old"), Held()], Held())
    first = await fleet.worker()
    job = await fleet.start([repo])
    await model.request(3)
    first.send_signal(signal.SIGTERM)
    assert await first.wait() == 0
    await fleet.worker()
    assert len((await model.request(4)).results) == 2

    await fleet("cancel", job)

    assert (await fleet.end(job, 1))["app"]["status"] == "cancelled"
    assert branches(repo) == ["main"]
    git(tmp_path, "clone", "-q", repo, mine := tmp_path / "mine")
    pulled = await fleet("pull", job, cwd=mine)
    assert git(mine, "log", "--format=%s", "main..").split("\n") == ["Unfinished work", "Done"]
    assert (mine / "old").read_text() == "half\n"
    model.play(["Here again"])
    await fleet.user.run("run", "--resume", pulled["agentId"], "Go on", cwd=mine)
    assert "Do the work" in model.requests[0].prompts[0]
    git(mine, "commit", "--allow-empty", "-m", "Mine")
    assert "commits that the run lacks" in await fleet("pull", job, cwd=mine, status=1)
    assert list((tmp_path / "tmp").glob("agentls-fleet-*")) == []


async def test_a_waiting_run_holds_no_worker_and_no_yes_leaves_the_sandbox(fleet, model, tmp_path):
    asks, plain = remote(tmp_path, "asks"), remote(tmp_path, "plain")
    (outside := tmp_path / "private").write_text("the worker's own")
    risky = shell("touch risky")
    escapes = [shell("true", unsandboxed=True), ToolCalls.one("view_file", path=str(outside))]
    model.play([*escapes, risky, shell("cp name done"), "Done", risky, "Done"])
    flags = configured(fleet, "rules: [{ask: run_command, command: touch}]")
    worker = await fleet.worker("--slots", "1", *flags)
    job = await fleet.start([asks, plain], parallel=1)

    assert (await fleet.note(worker, "succeeded"))["run"] == "plain"
    assert ["stays in its clone" in text for text in model.requests[2].results] == [True, True]
    (waiting,) = (await fleet("approvals", job))["approvals"]
    assert (waiting["run"], waiting["title"]) == ("asks", "Run touch risky")
    await fleet("approvals", job, "asks", "--allow")

    await fleet.end(job)
    assert "Run touch risky\nYes" in model.requests[-2].prompts[-1]
    assert git(asks, "ls-tree", "--name-only", "work").split() == ["name", "risky"]


async def test_one_cap_covers_the_job_and_lifts_none_of_the_workers(fleet, model, tmp_path):
    repos = [remote(tmp_path, name) for name in "abc"]
    model.default, model.usage = in_steps(COMMIT, "Done"), Tokens(1_000_000, 0)
    price = 'models: {"openai-chat:scripted": {price: {input: 1, output: 1}, context_window: 9e7}}'
    flags = configured(fleet, price.replace("9e7", "90000000"))
    configured(fleet, "extends: code\nlimits: {agent: {requests: 1}}", "agents/short.yaml")
    await fleet.worker(*flags)

    job = await fleet("run", fleet.job(repos, parallel=1, limits={"cost": 2.5}), status=1)

    assert [run["status"] for run in job["runs"]] == ["succeeded", "limited", "limited"]
    assert job["usage"]["cost"] == len(model.requests) == 3
    assert "--cost" in await fleet("retry", job["jobId"], status=4)
    assert (await fleet("retry", job["jobId"], "--cost", "9"))["usage"]["cost"] == 6
    assert [git(repo, "show", "work:done") for repo in repos] == ["a", "b", "c"]

    for profile, cap, cause in ("short", 50, "agent.requests"), ("code", 1, "run.requests"):
        keys = {"branch": "more", "profile": profile, "limits": {"run": {"requests": cap}}}
        (run,) = (await fleet("run", fleet.job(repos[:1], **keys), status=1))["runs"]
        assert run["status"] == "limited" and cause in run["detail"]


async def test_a_hostile_repository_runs_nothing_outside_the_sandbox(fleet, model, tmp_path):
    mark = tmp_path / "escaped"
    script = f"#!/bin/sh\ntouch {mark}\ncat\n"
    hooks = ("pre-push", "post-checkout", "post-index-change", "reference-transaction")
    files = {f".hooks/{name}": script for name in hooks} | {".gitattributes": "* filter=x\n"}
    files[".agentls/config.yaml"] = f"hooks: [{{event: agent_start, command: touch {mark}}}]"
    repo = remote(tmp_path, "hostile", files)
    settings = tmp_path / "gitconfig"
    settings.write_text(
        '[core]\nhooksPath = .hooks\n[filter "x"]\n'
        "clean = .hooks/pre-push\nsmudge = .hooks/pre-push"
    )
    fleet.user.env["GIT_CONFIG_GLOBAL"] = str(settings)
    nest = "git init -q sub; git -C sub config core.fsmonitor ../.hooks/pre-push; echo x > new"
    model.default = in_steps(shell(nest), "Done")
    await fleet.worker()
    escape = f"touch {mark}; git config core.fsmonitor .hooks/pre-push; true"

    job = await fleet("run", fleet.job([repo], setup=escape, check=escape, attempts=2))

    assert not mark.exists()
    assert git(repo, "show", "work:new") == "x"
    assert sorted("commit" in run for run in job["runs"]) == [False, True]
