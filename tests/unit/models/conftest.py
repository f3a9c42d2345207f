import pytest

from agentls.config.locations import locate
from agentls.models.pool import Models
from agentls.models.setup.keys import SavedKeys
from tests.unit.models.kit import Asker


@pytest.fixture
async def ask(tmp_path, model):
    """The model layer in this process, for the many combinations of provider and fault."""
    models = Models(locate({"HOME": str(tmp_path)}), SavedKeys(tmp_path))
    yield Asker(models, model.url)
    await models.aclose()
