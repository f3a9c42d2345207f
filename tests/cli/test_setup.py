"""Help, `trust` and `doctor`."""

import re
import subprocess
import sys

from tests.support.model_server import ToolCalls


def test_a_scripted_run_imports_neither_the_server_nor_rich(user, model, ws):
    model.play([ToolCalls.one("list_dir", path="."), "ok"])
    command = [sys.executable, "-X", "importtime", "-m", "agentls", "run", "hi"]
    done = subprocess.run(command, cwd=ws, env=user.env, capture_output=True, text=True)
    imported = re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE)
    heavy = re.compile(r"rich|yaml|pygls|pydantic_ai|websockets|agentls\.(?!cli|system|workspace)")
    assert done.stdout == "ok\n"
    assert "agentls_client" in imported and not list(filter(heavy.match, imported))


async def test_trust_and_doctor_start_no_daemon(own_user, ws, profile):
    profile("mine", "policy: workspace_only\n")
    (ws / "src").mkdir()
    trusted = await own_user.run("trust", cwd=ws / "src")
    assert (trusted.returncode, trusted.stdout) == (0, f"{ws} is trusted.\n")
    profile("mine", "policy: workspace_only\nrules: [{allow: run_command}]\n")
    status = await own_user.run("trust", "--status", ws)
    assert status.returncode == 1 and "run_command" in status.stdout

    doctor = await own_user.run("doctor", cwd=ws, env={"AGENTLS_MODEL": None})
    assert doctor.returncode == 1
    assert "problem model" in doctor.stdout.lower() and "agentls trust" in doctor.stdout
    assert (await own_user.run("daemon", "status")).returncode == 1
