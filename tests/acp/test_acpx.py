"""The real acpx client."""

import asyncio
import shlex
import subprocess

import pytest

from tests.support.model_server import ToolCalls
from tests.support.programs import program
from tests.support.rpc import PATIENCE
from tests.support.user import AGENTLS

pytestmark = pytest.mark.editor


@pytest.mark.parametrize(
    ("answer", "status", "text"), [("--approve-all", 0, "new\n"), ("--deny-all", 5, "old\n")]
)
async def test_acpx_decides_an_edit(user, model, ws, tmp_path, answer, status, text):
    (ws / "a.txt").write_text("old\n")
    model.play([ToolCalls.one("edit_file", path="a.txt", old="old", new="new"), "All over."])
    agent = shlex.join([AGENTLS, "acp"])
    command = [program("node"), program("acpx"), "--agent", agent, answer, "exec", "Edit a.txt"]

    result = await asyncio.to_thread(
        subprocess.run,
        command,
        cwd=ws,
        env=user.env | {"HOME": str(tmp_path)},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=PATIENCE,
    )

    assert result.returncode == status, result.stdout + result.stderr
    assert "All over." in result.stdout
    assert (ws / "a.txt").read_text() == text
