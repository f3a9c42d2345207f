import pytest

from tests.daemon.clients import WebDaemon
from tests.support.user import User, stop_daemon


@pytest.fixture(scope="session")
def web_home(tmp_path_factory):
    home = tmp_path_factory.mktemp("home").resolve()
    yield home
    stop_daemon(home)


@pytest.fixture
async def web(web_home, tmp_path_factory, model):
    """A daemon that listens on WebSocket, and gives its clients this test's model."""
    user = User(web_home, tmp_path_factory.mktemp("logs"), model.url)
    user.write_config(
        "config.yaml",
        "daemon: {websocket: {port: 0, origins: [https://ide.example], max_connections: 4}}",
    )
    yield await WebDaemon.start(user)
    await user.close()
