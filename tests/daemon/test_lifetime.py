"""How the shared daemon starts and ends, and what ends with a client."""

import asyncio
import contextlib
import json
import os
import signal
import stat
from pathlib import Path

import pytest

from tests.daemon.clients import pid_of
from tests.support.model_server import Held, ToolCalls
from tests.support.processes import exited
from tests.support.rpc import PATIENCE, RpcError

MAX_LOG_BYTES = 2 * 1024 * 1024
LASTING = ToolCalls.one("run_command", command="sleep 600 & echo began; sleep 600")


async def test_racing_clients_meet_at_one_daemon_despite_a_stale_socket(own_user, ws):
    socket = own_user.config_dir / "state/run/daemon.sock"
    socket.parent.mkdir(parents=True)
    socket.touch()

    editors = await asyncio.gather(*(own_user.editor(ws) for _ in range(6)))

    assert len({await pid_of(editor) for editor in editors}) == 1
    assert own_user.log.count("listens on") == 1
    assert [stat.S_IMODE(p.stat().st_mode) for p in (socket.parent, socket)] == [0o700, 0o600]


async def test_start_status_stop_and_the_rotating_log(own_user):
    log = own_user.config_dir / "state/daemon.log"
    log.parent.mkdir()
    log.write_text("x" * MAX_LOG_BYTES)
    absent = await own_user.run("daemon", "status")
    assert (absent.returncode, absent.stderr) == (1, "The daemon is not running.\n")

    started = json.loads((await own_user.run("daemon", "start", "--json")).stdout)
    again = json.loads((await own_user.run("daemon", "start", "--json")).stdout)
    status = await own_user.run("daemon", "status")
    stopped = await own_user.run("daemon", "stop")

    assert again["pid"] == started["pid"] and "websocket" not in started
    assert str(started["pid"]) in status.stdout and str(log) in status.stdout
    assert stopped.returncode == 0
    await exited(started["pid"])
    assert not Path(started["socket"]).exists()
    assert (await own_user.run("daemon", "stop")).returncode == 0
    assert log.with_suffix(".log.1").stat().st_size == MAX_LOG_BYTES
    assert "listens on" in log.read_text() and "Stopped" in log.read_text()
    assert stat.S_IMODE(log.stat().st_mode) == 0o600


async def test_it_exits_when_idle_but_not_while_a_turn_runs(own_user, ws, model):
    own_user.write_config("config.yaml", "daemon: {idle_timeout: 0.05}")
    held = Held(ToolCalls.one("create_file", path="late.txt", content="late\n"))
    model.play([held])
    editor = await own_user.editor(ws)
    pid = await pid_of(editor)
    agent = await editor.create(policy="workspace_only")
    editor.start("agent/prompt", agentId=agent, content="Go")
    await model.request()
    await editor.close()

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(exited(pid), 1)
    held.release()
    await exited(pid)  # The approval that it now waits for is stored.

    later = await own_user.editor(ws)
    assert [a["tool"] for a in (await later.call("approval/list"))["approvals"]] == ["create_file"]


async def test_another_version_is_refused_while_in_use_and_then_takes_over(own_user, ws, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import agentls_protocol\nagentls_protocol.__version__ = '99.0'\n"
    )
    newer = {"PYTHONPATH": str(tmp_path)}
    old = await own_user.editor(ws)
    old_pid = await pid_of(old)

    with pytest.raises(RpcError, match=r"99\.0.*agentls daemon stop") as refusal:
        await own_user.editor(ws, env=newer)
    assert refusal.value.kind == "version_mismatch"
    assert await pid_of(old) == old_pid

    await old.close()
    new = await own_user.editor(ws, env=newer)
    assert (await new.call("daemon/status"))["version"] == "99.0"
    await exited(old_pid)


async def test_a_home_too_long_for_a_socket_works(own_user, ws):
    own_user.env["AGENTLS_HOME"] = str(own_user.home / ("é long name " * 12).strip())
    status = json.loads((await own_user.run("daemon", "start", "--json")).stdout)
    try:
        assert await pid_of(await own_user.editor(ws)) == status["pid"]
    finally:
        await own_user.run("daemon", "stop")
        folder = Path(status["socket"]).parent
        for lock in folder.iterdir():
            lock.unlink()
        folder.rmdir()


@pytest.mark.parametrize("standalone", [False, True])
async def test_a_start_that_fails_says_why_in_the_reply(own_user, ws, standalone):
    (own_user.config_dir / "state").write_text("a file in the way")

    with pytest.raises(RpcError, match="state") as refusal:
        await own_user.editor(ws, standalone=standalone)

    assert refusal.value.kind == "storage"


def sleepers_in(folder):
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            is_sleep = (process / "comm").read_text() == "sleep\n"
            if is_sleep and (process / "cwd").readlink() == folder:
                found.append(int(process.name))
    return found


async def running_commands(ws):
    async with asyncio.timeout(PATIENCE):
        while len(found := sleepers_in(ws)) < 2:
            await asyncio.sleep(0.02)  # The shell prints before it has started them.
    return found


@pytest.mark.parametrize("ending", ["stdin", "sigterm"])
async def test_x3_a_standalone_server_takes_its_commands_along(user, ws, model, ending):
    model.play([LASTING])
    editor = await user.editor(ws, standalone=True)
    editor.approve_all()
    agent = await editor.create(policy="workspace_only")
    editor.start("agent/prompt", agentId=agent, content="Run it")
    await editor.event("tool.output")
    commands = await running_commands(ws)

    if ending == "sigterm":
        os.kill(editor.process.pid, signal.SIGTERM)
        assert await editor.process.wait() == 128 + signal.SIGTERM
    await editor.disconnect()

    await asyncio.gather(*map(exited, commands))
    later = await user.editor(ws)
    assert (await later.call("agent/resume", agentId=agent))["status"] == "cancelled"


async def test_x3_a_killed_run_has_its_turn_cancelled(user, ws, editor, model):
    model.play([LASTING])
    flags = ["--policy", "workspace_only", "--sandbox", "external", "--yes", "--json"]
    run = await user.spawn("run", *flags, "Run it", cwd=ws)
    while (event := json.loads(await run.stdout.readline()))["type"] != "tool.output":
        pass
    commands = await running_commands(ws)
    await editor.call("agent/subscribe", agentId=event["agentId"])

    run.kill()

    assert (await editor.event("turn.ended"))["status"] == "cancelled"
    await asyncio.gather(*map(exited, commands))
