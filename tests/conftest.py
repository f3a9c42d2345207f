"""Fixtures that run the installed `agentls` against a scripted model."""

import signal
import subprocess
from collections import Counter

import pytest

pytest.register_assert_rewrite("tests.support")

from tests.support import needs  # noqa: E402
from tests.support.model_server import ModelServer, Tokens  # noqa: E402
from tests.support.programs import require_sandbox  # noqa: E402
from tests.support.servers import Site  # noqa: E402
from tests.support.user import AGENTLS, User, clean_env, stop_daemon  # noqa: E402


def pytest_configure():
    """A shell's background job ignores Ctrl-C, and the commands under test would inherit that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_ignore_collect(collection_path):
    return needs.cannot_import(collection_path) or None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        needs.mark(item)


def pytest_terminal_summary(terminalreporter):
    """Says what the machine lacks once, where `-rs` would say it for each test."""
    skipped = terminalreporter.stats.get("skipped", [])
    for reason, count in Counter(report.longrepr[2] for report in skipped).most_common():
        terminalreporter.write_line(f"{count:4} {reason}")


@pytest.fixture(scope="session")
def sandbox():
    require_sandbox()


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def flat_usage(model):
    """Each reply reports 10 tokens in and 10 out, for a test that reads the sum."""
    model.usage = Tokens(10, 10)


@pytest.fixture
def ws(tmp_path):
    """An empty git repository."""
    path = tmp_path.resolve() / "ws"
    subprocess.run(["git", "init", "-q", "-b", "main", path], env=clean_env(tmp_path), check=True)
    return path


@pytest.fixture
def out(ws):
    """The workspace's sibling."""
    path = ws.parent / "out"
    path.mkdir()
    return path


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture(scope="session")
def shared_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home").resolve()
    # Started here, or a test that changes HOME could be the one to start it.
    subprocess.run(
        [AGENTLS, "daemon", "start"], env=clean_env(home), check=True, capture_output=True
    )
    yield home
    stop_daemon(home)


@pytest.fixture
async def user(shared_home, tmp_path_factory, model):
    """Shares its HOME and daemon with the other tests, so it leaves both as they are."""
    user = User(shared_home, tmp_path_factory.mktemp("logs"), model.url)
    yield user
    await user.close()


@pytest.fixture
async def own_user(tmp_path_factory, model):
    """Has a HOME and a daemon of its own, for user configuration, kills and restarts."""
    home = tmp_path_factory.mktemp("home").resolve()
    user = User(home, tmp_path_factory.mktemp("logs"), model.url)
    yield user
    try:
        await user.close()
    finally:
        stop_daemon(home)


@pytest.fixture
async def editor(user, ws):
    """A native editor on `ws`, through the shared daemon."""
    return await user.editor(ws)


@pytest.fixture
async def client(user, ws):
    """The Python client on `ws`, through the shared daemon."""
    from agentls_client import Client, daemon

    async with Client(daemon(env=user.env), roots=ws) as client:
        yield client
