import subprocess
from functools import partial

import pytest

from tests.policy.driver import Agent
from tests.support.programs import program, require


@pytest.fixture(scope="session")
def sandbox():
    trial = [program("bwrap"), "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    require(subprocess.run(trial, capture_output=True).returncode == 0, "a working bubblewrap")


@pytest.fixture
def agent(sandbox, editor, model):
    """Creates an agent from a policy and further keys of a profile."""
    return partial(Agent.create, editor, model)


@pytest.fixture
def out(ws):
    """The workspace's sibling."""
    path = ws.parent / "out"
    path.mkdir()
    return path
