"""Installed outside the checkout, agentls does its main job. Needs AGENTLS_TEST_DOWNLOAD."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.model_server import ToolCalls
from tests.support.user import BIN

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(
    not os.environ.get("AGENTLS_TEST_DOWNLOAD"), reason="set AGENTLS_TEST_DOWNLOAD to download"
)
# CI takes each source and each installer once; the value `all` takes every pair.
WAYS = [("wheel", "pip"), ("git", "uv")]
if os.environ.get("AGENTLS_TEST_DOWNLOAD") == "all":
    WAYS += [("wheel", "uv"), ("git", "pip")]


def run(*command, **env):
    subprocess.run(list(map(str, command)), check=True, env=os.environ | env)


def install(source, installer, folder):
    """Returns the folder that holds the command."""
    wanted = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(BIN / "uv", "build", "--quiet", "--python", sys.executable, "--out-dir", folder, ROOT)
        [wanted] = folder.glob("*.whl")
    if installer == "uv":
        places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
        run(BIN / "uv", "tool", "install", "-q", "--python", sys.executable, wanted, **places)
    else:
        run(sys.executable, "-m", "venv", folder)
        run(folder / "bin/pip", "install", "--quiet", "--no-compile", wanted)
    return folder / "bin"


@pytest.mark.timeout(600)
@pytest.mark.parametrize(("source", "installer"), WAYS)
async def test_an_installed_copy_searches_and_edits(own_user, ws, model, source, installer):
    command = install(source, installer, ws.parent / "installed") / "agentls"
    (ws / "a.txt").write_text("needle\n")
    search = ToolCalls.one("search_dir", pattern="needle")
    model.play(
        [search, ToolCalls.one("edit_file", path="a.txt", old="needle", new="found"), "Done"]
    )
    own_user.env["PATH"] = os.defpath

    arguments = [command, "run", "--policy", "workspace-only", "--yes", "Edit it"]
    result = subprocess.run(arguments, cwd=ws, env=own_user.env, capture_output=True, text=True)

    assert (result.returncode, result.stdout) == (0, "Done\n"), result.stderr
    assert "a.txt" in model.requests[1].results[0]
    assert (ws / "a.txt").read_text() == "found\n"
