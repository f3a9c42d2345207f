"""The editors and other programs that `.ci/run` installs for the tests marked `editor`."""

import os
import shutil
from pathlib import Path

import pytest

TOOLS = Path(os.environ.get("AGENTLS_TEST_TOOLS") or Path(__file__).parents[2] / ".tools")
FOLDERS = [TOOLS / "nvim/bin", TOOLS / "code/bin", TOOLS / "npm/node_modules/.bin"]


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
