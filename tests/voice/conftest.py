import pytest

from tests.support.live_server import SERVERS


@pytest.fixture
def provider():
    return "openai"


@pytest.fixture
async def live(provider, user, model, tmp_path):
    """The user's live provider. Their text model stays the scripted one, in another dialect."""
    async with SERVERS[provider](tmp_path) as server:
        user.env |= server.env | {
            "AGENTLS_MODEL": "anthropic:scripted",
            "ANTHROPIC_BASE_URL": model.url,
            "ANTHROPIC_API_KEY": "test-key",
        }
        yield server
