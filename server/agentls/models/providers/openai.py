"""OpenAI's Responses API, and Chat Completions as OpenAI and compatible servers speak it."""

from functools import cached_property
from typing import Any

import httpx2
from openai import AsyncOpenAI
from openai.resources.chat import AsyncChat, AsyncCompletions
from openai.resources.responses import AsyncResponses
from pydantic_ai.models import Model
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
)
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from agentls.models.endpoint import Endpoint
from agentls.models.http import PLACEHOLDER_KEY, Transport
from agentls.models.names import ModelName
from agentls.models.providers.extra_body import in_extra_body

_CHAT_PROFILE = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
_FILE_INPUT: dict[str, OpenAIModelProfile] = {
    "ollama": {"supports_document_input": False},
    "local": {"supports_document_input": False, "supports_image_input": False},
}


def build(
    name: ModelName, endpoint: Endpoint, http: httpx2.AsyncClient, transport: Transport
) -> Model:
    client = _Client(
        api_key=PLACEHOLDER_KEY, base_url=endpoint.url, http_client=http, max_retries=0
    )
    provider = _provider(name, client)
    if name.provider in ("openai", "openai-responses"):
        # We send the whole history each time, so OpenAI has no reason to keep it.
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(name.model, provider=provider, settings=settings)
    if name.provider == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel

        return OpenRouterModel(name.model, provider=provider, profile=_CHAT_PROFILE)
    profile = _CHAT_PROFILE | _FILE_INPUT.get(name.provider, {})
    return OpenAIChatModel(name.model, provider=provider, profile=profile)


def _provider(name: ModelName, client: AsyncOpenAI) -> Provider[AsyncOpenAI]:
    if name.provider == "local" or (name.provider == "openai-chat" and name.entry.base_url):
        return OpenAICompatibleProvider("compatible", openai_client=client)
    if name.provider.startswith("openai"):
        return OpenAIProvider(openai_client=client)
    provider_class: Any = infer_provider_class(name.provider)
    provider: Provider[AsyncOpenAI] = provider_class(openai_client=client)
    return provider


class _Completions(AsyncCompletions):
    async def create(self, **arguments: Any) -> Any:
        return await super().create(**in_extra_body(arguments, "messages", "tools"))


class _Responses(AsyncResponses):
    async def create(self, **arguments: Any) -> Any:
        return await super().create(**in_extra_body(arguments, "input", "tools"))


class _Chat(AsyncChat):
    def __init__(self, client: AsyncOpenAI) -> None:
        super().__init__(client)
        self._ours = _Completions(client)

    @cached_property
    def completions(self) -> AsyncCompletions:
        return self._ours


class _Client(AsyncOpenAI):
    @cached_property
    def chat(self) -> AsyncChat:
        return _Chat(self)

    @cached_property
    def responses(self) -> AsyncResponses:
        return _Responses(self)
