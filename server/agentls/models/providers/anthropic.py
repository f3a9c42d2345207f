"""Anthropic's Messages API."""

import httpx2
from anthropic import AsyncAnthropic
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from agentls.models.endpoint import Endpoint
from agentls.models.names import ModelName
from agentls.models.wire.http import PLACEHOLDER_KEY, Transport


def build(
    name: ModelName, endpoint: Endpoint, http: httpx2.AsyncClient, transport: Transport
) -> Model:
    client = AsyncAnthropic(
        api_key=PLACEHOLDER_KEY,
        base_url=endpoint.url.removesuffix("/v1"),  # The SDK adds it.
        http_client=http,
        max_retries=0,
        open_telemetry=False,
    )
    return AnthropicModel(name.model, provider=AnthropicProvider(anthropic_client=client))
