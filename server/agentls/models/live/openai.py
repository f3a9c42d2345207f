"""OpenAI Realtime."""

import httpx2
from openai import AsyncOpenAI
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.realtime import RealtimeModel
from pydantic_ai.realtime.openai import OpenAIRealtimeModel

from agentls.models.endpoint import Endpoint
from agentls.models.names import ModelName
from agentls.models.wire.http import PLACEHOLDER_KEY


def build(name: ModelName, endpoint: Endpoint) -> RealtimeModel:
    key = dict(endpoint.headers).get("authorization", PLACEHOLDER_KEY).removeprefix("Bearer ")
    http = httpx2.AsyncClient(trust_env=False)
    client = AsyncOpenAI(api_key=key, base_url=endpoint.url, http_client=http)
    return OpenAIRealtimeModel(name.model, provider=OpenAIProvider(openai_client=client))
