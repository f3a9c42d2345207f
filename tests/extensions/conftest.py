import pytest

from tests.extensions.servers import Site


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def other_site():
    with Site() as server:
        yield server
