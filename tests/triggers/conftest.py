import pytest

pytest.register_assert_rewrite("tests.triggers.project")

from tests.triggers.project import Project  # noqa: E402


@pytest.fixture
def project(user, ws, model):
    return Project(user, ws, model)


@pytest.fixture
def own_project(own_user, ws, model):
    return Project(own_user, ws, model)
