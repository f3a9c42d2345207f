"""Output, timeouts, cancels and jobs, inside the sandbox and outside it."""

import re
from pathlib import Path

import pytest

from tests.support.judged_calls import TREE, Agent, python, tree_is_gone
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")

both_ways = pytest.mark.parametrize("preset", ["workspace_only", "allow_all"])

SERVER = python(
    "import socket; server = socket.create_server(('127.0.0.1', 8000)); open('up', 'w')\n"
    "while True: server.accept()[0].sendall(b'served')"
)
CLIENT = "cat < /dev/tcp/127.0.0.1/8000"


def job_number(call):
    return int(re.search(r"Job (\d+) is running", call.output)[1])


@both_ways
async def test_output_is_streamed_as_plain_text_with_the_status(agent, preset):
    call = await (await agent(preset)).run(r"printf '\e[31mcafé\e[0m\n\xff\n' >&2; exit 3")
    assert (call.status, call.output) == ("error", "café\n\ufffd\n[Exit status 3]")
    assert call.streamed == "café\n\ufffd\n"


@both_ways
async def test_x1_a_held_pipe_does_not_hold_the_call(agent, ws, preset):
    it = await agent(preset)
    for start in ("sleep 300", "setsid sleep 300"):
        call = await it.run(f"exec 9> lock; flock 9; {start} & echo ok")
        assert (call.status, call.output.splitlines()[0]) == ("ok", "ok")
        assert await tree_is_gone(ws)


async def test_x4_huge_output_takes_no_memory(agent, editor):
    status = Path(f"/proc/{(await editor.call('daemon/status'))['pid']}/status")

    def peak_mib():
        return int(re.search(r"VmHWM:\s+(\d+)", status.read_text())[1]) / 1024

    it = await agent()
    # So long a word could be a credential, so the rules for those are loaded now.
    await it.run(r"tr '\0' x < /dev/zero | head -c 1000")
    before = peak_mib()
    for flood in ("yes", r"tr '\0' x < /dev/zero"):
        call = await it.run(f"echo first; {flood} | head -c 300000000; echo last")
        assert call.output.startswith("first") and call.output.endswith("last")
        assert re.search(r"299,\d+,\d+ bytes of output cut", call.output)
        assert len(call.output) < 50_000 and len(call.streamed) < 2**21
    assert peak_mib() - before < 50

    editor.approve_all()
    other = await agent()
    turn = other.begin("run_command", command="yes")
    await editor.event("tool.output", agentId=other.id)
    await editor.call("agent/cancel", agentId=other.id)
    assert (await turn)["status"] == "cancelled"


async def test_x5_a_command_has_no_input_and_no_editor(user, ws, model):
    editor = await user.editor(ws, standalone=True, env={"EDITOR": "sleep 300"})
    for preset in ("workspace_only", "allow_all"):
        it = await Agent.create(editor, model, preset)
        assert (await it.run("cat; echo eof")).output == "eof"
        call = await it.run("git commit --allow-empty")
        assert call.status == "error" and "Timed out" not in call.output


@both_ways
async def test_a_timeout_ends_the_whole_tree(agent, ws, preset):
    call = await (await agent(preset)).run(f"trap '' TERM; {TREE}", timeout=1.5)
    assert call.status == "error" and "Timed out" in call.output
    assert await tree_is_gone(ws)


@both_ways
async def test_a_cancel_ends_the_whole_tree(agent, editor, ws, preset):
    it = await agent(preset)
    turn = await it.grow_tree()
    assert not await tree_is_gone(ws, patience=0)
    await editor.call("agent/cancel", agentId=it.id)
    assert (await turn)["status"] == "cancelled"
    assert await tree_is_gone(ws)
    assert not (ws / ".agentls").exists()


async def test_no_child_outlives_a_killed_daemon(user, ws, model):
    editor = await user.editor(ws, standalone=True)
    for name, preset in (("a", "workspace_only"), ("b", "allow_all")):
        it = await Agent.create(editor, model, preset)
        await it.run(f"mkdir {name}; cd {name}; {TREE}", background=True)
        await it.run(
            f"until [ -e {name}/lock ] && ! flock -n {name}/lock true; do sleep 0.05; done"
        )
    await (await Agent.create(editor, model)).grow_tree()
    await user.kill_server(editor)
    for folder in (ws, ws / "a", ws / "b"):
        assert await tree_is_gone(folder)
    assert not (ws / ".agentls").exists()


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        ({"command": " "}, "empty"),
        ({"command": "a\0b"}, "NUL"),
        ({"command": "x" * 100_001}, "100,000"),
        ({"command": "true", "timeout": -1}, "seconds"),
    ],
)
async def test_bad_arguments_name_their_cause(agent, args, cause):
    call = await (await agent()).call("run_command", **args)
    assert call.status == "error" and cause in call.output


async def test_a_job_is_read_across_turns_by_its_agent_only(agent, ws):
    rules = [{"deny": "*"}, {"allow": "run_command"}]
    it, other = await agent(rules=rules), await agent()
    script = "echo one; until [ -e go ]; do sleep 0.05; done; echo two; exit 2"
    started = await it.run(script, background=True)
    job = job_number(started)
    assert (await other.call("read_job", job=job)).status != "ok"
    write(ws, {"go": ""})
    ended = await it.call("read_job", job=job, wait=30)
    assert (started.output + ended.output).count("one") == 1
    assert "two\n[Exit status 2]" in ended.output and "has ended" in ended.output


@both_ways
@pytest.mark.parametrize("ending", ["stop_job", "agent/delete"])
async def test_a_job_ends_with_its_whole_tree(agent, editor, ws, preset, ending):
    it = await agent(preset)
    job = job_number(await it.run(TREE, background=True))
    await it.run("until [ -e lock ] && ! flock -n lock true; do sleep 0.05; done")
    if ending == "stop_job":
        assert "was stopped" in (await it.call("stop_job", job=job)).output
    else:
        await editor.call("agent/delete", agentId=it.id)
    assert await tree_is_gone(ws)


async def test_only_its_own_agent_reaches_a_jobs_port(agent, editor, model):
    it, other = await agent(mode="auto"), await agent(mode="auto")
    await it.run(SERVER, background=True)
    assert (await it.run(f"until [ -e up ]; do sleep 0.05; done; {CLIENT}")).output == "served"
    assert "served" not in (await other.call("run_command", "deny", command=CLIENT)).output
    # The machine's own services, such as the model, are reached only by asking.
    line = f"cat < /dev/tcp/127.0.0.1/{model.server_port}"
    call = await it.call("run_command", "deny", command=line)
    assert call.approval["host"] == f"localhost:{model.server_port}"
    assert (await it.run("grep CapEff /proc/self/status")).output.endswith("0" * 16)
    await editor.call("agent/delete", agentId=it.id)


async def test_a_job_in_a_subfolder_does_not_split_the_workspace(user, editor, ws, model):
    (ws / "src").mkdir()
    it = await Agent.create(await user.editor(ws / "src"), model)
    await it.run("sleep 300", background=True)
    later = await user.editor(ws / "src")
    assert it.id in [entry["agentId"] for entry in (await later.call("agent/list"))["agents"]]
    await editor.call("agent/delete", agentId=it.id)
