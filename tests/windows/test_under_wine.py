"""The main job, by a Windows Python through the shared daemon. Wine stands in for Windows."""

import asyncio
import json

import pytest

from tests.support.model_server import ToolCalls
from tests.support.steps import write
from tests.support.user import TRACEBACK
from tests.support.wine import PYTHON, Windows, on_windows

pytestmark = pytest.mark.editor

BEFORE, AFTER = "één\r\ntwo\r\n".encode(), "één\r\n2\r\n".encode()
# The grandchild leaves its parent's console and group, and shows that it lives by a connection.
FAMILY = """\
import socket, subprocess, sys
if sys.argv[2:]:
    socket.create_connection(("127.0.0.1", int(sys.argv[1]))).recv(1)
else:
    subprocess.run([sys.executable, *sys.argv, "child"], creationflags=subprocess.DETACHED_PROCESS)
"""
HOLD_OPEN = "import sys; file = open('a.txt'); print(flush=True); sys.stdin.read()"
PROFILE = """\
policy: workspace_only
rules:
  - {allow: run_command, command: echo}
"""


def call(tool, **args):
    return ToolCalls([(tool, args)])


@pytest.fixture
async def windows(tmp_path, model):
    async with Windows(tmp_path, model.url).running() as windows:
        yield windows


@pytest.fixture
async def grandchildren():
    """A port, and the connections that come to it."""
    came = asyncio.Queue()
    async with await asyncio.start_server(lambda *ends: came.put_nowait(ends), "127.0.0.1") as at:
        yield at.sockets[0].getsockname()[1], came


async def has_ended(connection):
    try:
        return await asyncio.wait_for(connection[0].read(), 30) == b""
    except ConnectionResetError:
        return True


async def test_the_main_job(windows, model, ws, grandchildren):
    port, came = grandchildren
    write(ws, {"a.txt": BEFORE, "family.py": FAMILY, "it's here/b.txt": "b"})
    write(windows.home, {"agents/echoing.yaml": PROFILE})
    started = await windows.agentls("daemon", "start", "--json")
    assert started.returncode == 0, started.stderr
    assert json.loads(started.stdout)["socket"].startswith("\\\\.\\pipe\\")
    editor = await windows.editor(ws)
    agent = await editor.create(profile="echoing")

    async def approved(step):
        model.play([step, "Done."])
        turn = editor.start("agent/prompt", agentId=agent, content="Go.")
        await editor.respond(await editor.event("approval.requested"))
        return turn

    async def result_of(step):
        assert (await (await approved(step)))["status"] == "completed"
        return (await editor.event("tool.ended"))["output"]

    model.play([call("view_file", path=str(on_windows(ws / "a.txt"))), "Read."])
    await editor.prompt(agent, "Read it.")
    assert "één" in (await editor.event("tool.ended"))["output"]
    assert b"Shell: PowerShell 7" in (await model.request()).body

    model.play([call("search_dir", pattern="^b$"), call("run_command", command="echo hi"), "No."])
    turn = editor.start("agent/prompt", agentId=agent, content="Go.")
    assert "it's here/b.txt" in (await editor.event("tool.ended"))["output"]
    # The profile allows bash's `echo`, which says nothing of PowerShell's.
    await editor.respond(await editor.event("approval.requested"), "deny")
    await editor.event("tool.ended")
    await turn

    edit = call("edit_file", path="a.txt", old="two", new="2")
    holder = await windows.spawn(PYTHON, "-c", HOLD_OPEN, cwd=ws)
    await holder.stdout.readline()
    assert "another program has it open" in await result_of(edit)
    assert (ws / "a.txt").read_bytes() == BEFORE
    assert not list(ws.glob(".agentls-tmp-*"))
    await holder.communicate(b"")
    await result_of(edit)
    assert (ws / "a.txt").read_bytes() == AFTER
    undone = await windows.agentls("undo", agent, cwd=ws)
    assert undone.returncode == 0, undone.stderr
    assert (ws / "a.txt").read_bytes() == BEFORE

    line = "echo 'é \"x\"' > made.txt; Get-Content made.txt; cmd /c exit 3"
    output = await result_of(call("run_command", command=line, cwd="it's here"))
    assert 'é "x"' in output
    assert "Exit status 3" in output
    assert (ws / "it's here/made.txt").exists()
    # A comparison cannot tell who made the file, so undo asks for it by name.
    preview = await editor.call("agent/undo", agentId=agent, preview=True)
    assert [problem["path"] for problem in preview["unclear"]] == ["it's here/made.txt"], preview
    await editor.call("agent/undo", agentId=agent, include=["it's here/made.txt"])
    assert not (ws / "it's here/made.txt").exists()

    lasting = call("run_command", command=f"& '{PYTHON}' family.py {port}")
    turn = await approved(lasting)
    grandchild = await asyncio.wait_for(came.get(), 60)
    await editor.call("agent/cancel", agentId=agent)
    assert (await turn)["status"] == "cancelled"
    assert await has_ended(grandchild)

    turn = await approved(lasting)
    grandchild = await asyncio.wait_for(came.get(), 60)
    pid = (await editor.call("daemon/status"))["pid"]
    model.play(["Back again."])
    await windows.run("taskkill", "/f", "/pid", pid)
    assert await has_ended(grandchild)
    await asyncio.gather(turn, return_exceptions=True)
    resumed = await windows.agentls("agents", "resume", agent, cwd=ws)
    assert "Back again." in resumed.stdout, resumed.stderr
    assert (await editor.call("daemon/status"))["pid"] != pid

    await editor.close()
    assert TRACEBACK not in windows.log
