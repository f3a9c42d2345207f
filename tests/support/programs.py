"""The editors and other programs that `.ci/run` installs for the tests marked `editor`."""

import os
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("AGENTLS_TEST_TOOLS") or Path(__file__).parents[2] / ".tools")
FOLDERS = [
    TOOLS / folder for folder in ("nvim/bin", "code/bin", "temporal/bin", "npm/node_modules/.bin")
]


def require(found, name):
    """Skip the test on a machine that lacks `name`; in CI, fail it."""
    if found:
        return found
    if os.environ.get("AGENTLS_TEST_REQUIRE"):
        pytest.fail(f"{name} is not installed")
    pytest.skip(f"{name} is not installed; .ci/run installs it")


def program(name):
    path = os.pathsep.join([*map(str, FOLDERS), os.environ["PATH"]])
    return require(shutil.which(name, path=path), name)


@cache
def _has_sandbox():
    trial = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    return shutil.which("bwrap") and subprocess.run(trial, capture_output=True).returncode == 0


def require_sandbox():
    if sys.platform != "linux":
        pytest.skip("needs linux")
    require(_has_sandbox(), "a working bubblewrap")
