import pytest

from agentls.config.loader import ConfigLoader
from agentls.config.locations import locate
from tests.support.user import clean_env

TOOLS = ["view_file", "list_dir", "edit_file", "run_command", "read_url", "report_findings"]


@pytest.fixture
def locations(tmp_path):
    return locate(clean_env(tmp_path.resolve() / "home"))


@pytest.fixture
def loader(locations):
    """In this process, for the tests that try many inputs."""
    return ConfigLoader(locations, TOOLS)
