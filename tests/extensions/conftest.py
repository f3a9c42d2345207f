import pytest

from tests.support.servers import Site


@pytest.fixture
def other_site():
    with Site() as server:
        yield server
