"""Anthropic's Messages API."""

import json
from contextlib import suppress
from functools import cached_property
from typing import Any

import httpx2
from anthropic import AsyncAnthropic
from anthropic.resources.beta import AsyncBeta, AsyncMessages
from pydantic_ai.models import Model
from pydantic_ai.models.anthropic import AnthropicModel
from pydantic_ai.providers.anthropic import AnthropicProvider

from agentls.models.endpoint import Endpoint
from agentls.models.names import ModelName
from agentls.models.wire.http import PLACEHOLDER_KEY, Transport, past_the_sdk


def build(
    name: ModelName, endpoint: Endpoint, http: httpx2.AsyncClient, transport: Transport
) -> Model:
    client = _Client(
        api_key=PLACEHOLDER_KEY,
        base_url=endpoint.url.removesuffix("/v1"),  # The SDK adds it.
        http_client=http,
        max_retries=0,
        open_telemetry=False,
    )
    return AnthropicModel(name.model, provider=AnthropicProvider(anthropic_client=client))


class _Messages(AsyncMessages):
    async def create(self, **arguments: Any) -> Any:
        """This SDK walks and copies even `extra_body`, at a quarter of a long request's cost."""
        with suppress(TypeError, ValueError):  # Not plain JSON, so the SDK must convert it.
            text = json.dumps(
                arguments["messages"], ensure_ascii=False, separators=(",", ":"), allow_nan=False
            )
            arguments |= {
                "messages": (),
                "extra_body": {
                    "messages": past_the_sdk(text.encode()),
                    **(arguments.get("extra_body") or {}),
                },
            }
        return await super().create(**arguments)


class _Beta(AsyncBeta):
    def __init__(self, client: AsyncAnthropic) -> None:
        super().__init__(client)
        self._ours = _Messages(client)

    @cached_property
    def messages(self) -> AsyncMessages:
        return self._ours


class _Client(AsyncAnthropic):
    @cached_property
    def beta(self) -> AsyncBeta:
        return _Beta(self)
