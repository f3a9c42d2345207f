import pytest

from agentls.config.settings import Settings
from agentls.models.endpoint import find_endpoint
from agentls.models.names import parse_name
from agentls.models.setup.choice import choose
from agentls.models.setup.keys import SavedKeys
from agentls_protocol.setup import Login

URL = "http://127.0.0.1:9/proxy"


@pytest.mark.parametrize("provider", ["google", "google-cloud", "bedrock", "bedrock-mantle"])
def test_providers_that_name_their_keys_alike_keep_their_addresses(provider, tmp_path, monkeypatch):
    monkeypatch.setattr(SavedKeys, "_to_keyring", lambda *_: False)
    keys, env = SavedKeys(tmp_path), {"AWS_REGION": "us-east-1"}
    choice = choose(Login(provider=provider, url=URL, key="made-up"), "m", env, Settings())

    keys.save(choice.variable, choice.key, choice.url, choice.url_variable)

    endpoint = find_endpoint(parse_name(choice.name, choice.settings), keys.under(env))
    assert endpoint.url == URL and "made-up" in str(endpoint.headers)
