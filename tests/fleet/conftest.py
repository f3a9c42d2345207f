import pytest

from tests.support.fleet import Fleet, Temporal
from tests.support.programs import program


@pytest.fixture(scope="session")
def temporal(tmp_path_factory):
    server = Temporal(program("temporal"), tmp_path_factory.mktemp("temporal"))
    server.start()
    yield server
    server.kill()


@pytest.fixture
def fleet(user, temporal, sandbox, tmp_path):
    (tmp_path / "tmp").mkdir()
    user.env["TMPDIR"] = str(tmp_path / "tmp")
    return Fleet(user, temporal, tmp_path)
