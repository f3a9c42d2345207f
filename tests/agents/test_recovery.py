"""What survives a crash, a shared store, a full disk and a damaged database."""

import asyncio
import resource
import sqlite3
from contextlib import closing

import pytest

from tests.support.model_server import Held, ToolCalls
from tests.support.steps import restart


def database(user):
    return next(user.config_dir.rglob("agents.db"))


async def test_d3_an_approval_is_offered_again_and_runs_at_most_once(user, ws, model):
    for name in ("same.txt", "changed.txt"):
        (ws / name).write_text("a\nb\n")
    editor, asked = await user.editor(ws, standalone=True), {}
    for name in ("same.txt", "changed.txt"):
        model.play([ToolCalls.one("edit_file", path=name, old="a", new="a+")], default="done")
        agent = await editor.create(policy="workspace_only")
        editor.start("agent/prompt", agentId=agent, content="Edit")
        asked[name] = await editor.event("approval.requested")
    await editor.call("agent/steer", agentId=agent, content="STEER")

    editor = await restart(user, editor)
    (ws / "changed.txt").write_text("mine a\nb\n")
    listed = (await editor.call("approval/list"))["approvals"]
    assert [one["approvalId"] for one in listed] == [one["approvalId"] for one in asked.values()]
    for approval in asked.values():
        await editor.call("agent/subscribe", agentId=approval["agentId"], after=10**6)
        await editor.respond(approval)
        again = await editor.error(
            "approval/respond", approvalId=approval["approvalId"], decision="allow"
        )
        assert again.kind == "already_answered"

    await editor.event("turn.ended", agentId=asked["same.txt"]["agentId"], status="completed")
    assert (ws / "same.txt").read_text() == "a+\nb\n"
    rechecked = await editor.event("approval.requested", agentId=agent)
    assert "+mine a+" in rechecked["diff"] and (ws / "changed.txt").read_text() == "mine a\nb\n"
    await editor.respond(rechecked)
    assert (await editor.call("agent/resume", agentId=agent))["status"] == "completed"
    assert model.requests[-1].prompts == ["Edit", "STEER"]


async def test_a_running_call_has_an_unknown_outcome_and_is_not_run_again(user, ws, model):
    editor = await user.editor(ws, standalone=True)
    agents = [await editor.create(policy="allow_all") for _ in range(2)]
    for agent in agents:
        model.play([ToolCalls.one("run_command", command="echo ran | tee -a log; sleep 60")])
        editor.start("agent/prompt", agentId=agent, content="Run")
        await editor.event("tool.output", agentId=agent)

    editor = await restart(user, editor)
    model.play([], default="done")
    listed = (await editor.call("agent/list"))["agents"]
    resumed = await editor.call("agent/resume", agentId=agents[0])
    prompted = await editor.prompt(agents[1], "Something else")

    assert [info["status"] for info in listed] == ["interrupted"] * 2
    assert resumed["status"] == prompted["status"] == "completed"
    assert all("unknown" in request.results[0] for request in model.requests)
    assert (ws / "log").read_text() == "ran\nran\n"
    assert await editor.call("agent/resume", agentId=agents[0]) == resumed


async def test_opening_hooks_do_not_run_again_after_a_crash(user, ws, model):
    model.play([Held(), "done"])
    editor = await user.editor(ws, standalone=True)
    hooks = [{"event": e, "command": f"echo {e} >> ran"} for e in ("agent_start", "before_turn")]
    agent = await editor.create(profile={"policy": "read_only", "hooks": hooks})
    editor.start("agent/prompt", agentId=agent, content="Go")
    await model.request()

    editor = await restart(user, editor)

    assert (await editor.call("agent/resume", agentId=agent))["text"] == "done"
    assert (ws / "ran").read_text().split() == ["agent_start", "before_turn"]


async def test_two_processes_share_the_store_but_not_a_running_agent(user, editor, ws, model):
    held = Held("first")
    model.play([held, "second"])
    alone = await user.editor(ws, standalone=True)
    agent = await alone.create(policy="read_only")
    await editor.call("agent/subscribe", agentId=agent)
    turn = alone.start("agent/prompt", agentId=agent, content="One")
    await model.request()

    assert (await editor.call("agent/list"))["agents"][0]["status"] == "running"
    for method in ("agent/resume", "agent/cancel", "agent/delete"):
        assert (await editor.error(method, agentId=agent)).kind == "agent_busy"
    held.release()
    await turn
    await editor.prompt(agent, "Two")

    assert model.requests[1].prompts == ["One", "Two"]
    assert [event["seq"] for event in editor.events] == list(range(1, 9))


async def test_subscribing_again_brings_another_process_s_events_once(user, editor, ws, model):
    model.play(["elsewhere"])
    agent = await editor.create(policy="read_only")
    await user.run("run", "--standalone", "--resume", agent, "Go", cwd=ws)

    last = (await editor.call("agent/subscribe", agentId=agent, after=0))["seq"]

    assert last and [event["seq"] for event in editor.events] == list(range(1, last + 1))


async def test_an_approval_can_be_answered_after_a_write_was_lost(user, ws, model):
    editor = await user.editor(ws)
    model.play([ToolCalls.one("create_file", path="a.txt", content="x"), "done"])
    agent = await editor.create(policy="workspace_only")
    turn = editor.start("agent/prompt", agentId=agent, content="Go")
    approval = await editor.event("approval.requested")
    with closing(sqlite3.connect(database(user), isolation_level=None)) as db:
        db.execute(
            f"CREATE TRIGGER lose BEFORE INSERT ON events WHEN NEW.agent_id = '{agent}'"
            " BEGIN SELECT raise(ABORT, 'no room'); END"
        )
        error = await editor.error("agent/steer", agentId=agent, content="Lost")
        db.execute("DROP TRIGGER lose")

    await asyncio.wait([turn])
    assert error.kind == turn.exception().kind == "storage"
    await editor.respond(approval)
    await editor.event("turn.ended", status="completed")
    assert (ws / "a.txt").read_text() == "x"


async def test_a_full_disk_is_named_and_loses_nothing(own_user, ws, model):
    editor = await own_user.editor(ws, standalone=True)
    model.play(["first", "x" * 500_000], default="after")
    agent = await editor.create(policy="read_only")
    await editor.prompt(agent, "One")
    pid = (await editor.call("daemon/status"))["pid"]
    room = database(own_user).with_suffix(".db-wal").stat().st_size + 200_000
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))

    error = await editor.error("agent/prompt", agentId=agent, content="Two")
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)

    assert error.kind == "storage" and "disk" in str(error)
    assert (await editor.call("agent/resume", agentId=agent))["text"] == "after"
    assert model.requests[-1].prompts == ["One", "Two"]


@pytest.mark.parametrize(
    ("harm", "told"),
    [
        (None, "damaged"),
        ("PRAGMA user_version = 999", "newer agentls"),
        ("CREATE TABLE theirs (x)", "another program"),
    ],
)
async def test_a_database_that_cannot_be_used_is_left_as_it_is(own_user, ws, harm, told):
    path = own_user.config_dir / "state/agents.db"
    path.parent.mkdir(mode=0o700)
    if harm:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute(harm)
    else:
        path.write_bytes(b"not a database " * 1000)
    before = path.read_bytes()

    result = await own_user.run("agents", cwd=ws)

    assert result.returncode == 1 and told in result.stderr and str(path) in result.stderr
    assert path.read_bytes() == before
