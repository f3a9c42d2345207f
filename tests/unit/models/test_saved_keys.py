from itertools import product

import pytest

from agentls.config.settings import Settings
from agentls.models.endpoint import find_endpoint
from agentls.models.known import PROVIDERS
from agentls.models.names import parse_name
from agentls.models.setup.choice import choose
from agentls.models.setup.keys import SavedKeys
from agentls_protocol.setup import Login

URL = "http://127.0.0.1:9/proxy"


@pytest.mark.parametrize(
    ("saved_for", "used_for"),
    [
        pair
        for alike in (("google", "google-cloud"), ("bedrock", "bedrock-mantle"))
        for pair in product(alike, repeat=2)
    ],
)
def test_a_key_that_two_providers_share_stays_with_its_address(
    saved_for, used_for, tmp_path, monkeypatch
):
    monkeypatch.setattr(SavedKeys, "_to_keyring", lambda *_: False)
    keys, env = SavedKeys(tmp_path), {"AWS_REGION": "us-east-1"}
    choice = choose(Login(provider=saved_for, url=URL, key="made-up"), "m", env, Settings())

    keys.save(choice.variable, choice.key, choice.url)

    endpoint = find_endpoint(parse_name(f"{used_for}:m", choice.settings), keys.under(env))
    assert endpoint.url == URL and "made-up" in str(endpoint.headers)
    elsewhere = env | {PROVIDERS[used_for].url_variable: f"{URL}/other"}
    assert "made-up" not in keys.under(elsewhere).values()
