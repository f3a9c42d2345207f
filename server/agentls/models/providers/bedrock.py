"""Amazon Bedrock's Converse API. boto3 does the HTTP, and is kept from the daemon's environment."""

import os
from typing import Any

import httpx2
from botocore import UNSIGNED  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.session import Session  # type: ignore[import-untyped]
from pydantic_ai.models import Model
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockProvider

from agentls.models.endpoint import Endpoint
from agentls.models.names import ModelName
from agentls.models.wire.http import Transport
from agentls.system.network import CONNECT_SECONDS, MAX_CONNECTIONS, proxy_for

# Each is (name in the file, variable, default, conversion).
_NO_SETTINGS = {
    "profile": (None, None, None, None),
    "config_file": (None, None, os.devnull, None),
    "credentials_file": (None, None, os.devnull, None),
}


def build(
    name: ModelName, endpoint: Endpoint, http: httpx2.AsyncClient, transport: Transport
) -> Model:
    account, network = endpoint.aws, dict(endpoint.network)
    assert account
    proxy = proxy_for(endpoint.url, network)
    config = Config(
        signature_version="v4" if account.key_id else UNSIGNED,
        defaults_mode="legacy",  # `auto` asks a metadata server.
        proxies=dict.fromkeys(("http", "https"), proxy) if proxy else {},
        retries={"total_max_attempts": 1},
        connect_timeout=CONNECT_SECONDS,
        read_timeout=transport.stall_timeout,
        max_pool_connections=MAX_CONNECTIONS,
    )
    client = Session(session_vars=_NO_SETTINGS).create_client(
        "bedrock-runtime",
        region_name=account.region,
        endpoint_url=endpoint.url,
        verify=network.get("SSL_CERT_FILE") or True,
        aws_access_key_id=account.key_id or None,
        aws_secret_access_key=account.secret or None,
        aws_session_token=account.token or None,
        config=config,
    )

    def add_headers(request: Any, **ignored: Any) -> None:
        request.headers.update(dict(endpoint.headers))

    client.meta.events.register("before-send.bedrock-runtime", add_headers)
    return BedrockConverseModel(name.model, provider=BedrockProvider(bedrock_client=client))
