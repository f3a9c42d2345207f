"""OpenAI's Responses API, and Chat Completions as OpenAI and compatible servers speak it."""

from collections.abc import Sequence
from typing import Any

import httpx2
from openai import AsyncOpenAI
from openai.types.chat import ChatCompletionMessageParam
from pydantic_ai.messages import ModelMessage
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

from agentls.models.bulk import bypass
from agentls.models.endpoint import Endpoint
from agentls.models.http import PLACEHOLDER_KEY, Transport
from agentls.models.names import ModelName

_CHAT_PROFILE = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
_FILE_INPUT: dict[str, OpenAIModelProfile] = {
    "ollama": {"supports_document_input": False},
    "local": {"supports_document_input": False, "supports_image_input": False},
}


def build(
    name: ModelName, endpoint: Endpoint, http: httpx2.AsyncClient, transport: Transport
) -> Model:
    client = AsyncOpenAI(
        api_key=PLACEHOLDER_KEY, base_url=endpoint.url, http_client=http, max_retries=0
    )
    provider = _provider(name, client)
    if name.provider in ("openai", "openai-responses"):
        bypass(client.responses, "create", {"input": (), "tools": ()})
        # We send the whole history each time, so OpenAI has no reason to keep it.
        settings = OpenAIResponsesModelSettings(openai_store=False)
        return OpenAIResponsesModel(name.model, provider=provider, settings=settings)
    bypass(client.chat.completions, "create", {"messages": (), "tools": ()})
    if name.provider == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel

        return OpenRouterModel(name.model, provider=provider, profile=_CHAT_PROFILE)
    profile = _CHAT_PROFILE | _FILE_INPUT.get(name.provider, {})
    return _ChatModel(name.model, provider=provider, profile=profile)


def _provider(name: ModelName, client: AsyncOpenAI) -> Provider[AsyncOpenAI]:
    if name.provider == "local" or (name.provider == "openai-chat" and name.entry.base_url):
        return OpenAICompatibleProvider("compatible", openai_client=client)
    if name.provider.startswith("openai"):
        return OpenAIProvider(openai_client=client)
    provider_class: Any = infer_provider_class(name.provider)
    provider: Provider[AsyncOpenAI] = provider_class(openai_client=client)
    return provider


class _ChatModel(OpenAIChatModel):
    """Maps each message once. Were the hook renamed, this would only get slower."""

    async def _map_each_message(
        self, messages: Sequence[ModelMessage], backfill_field: str | None, *, backfill: bool
    ) -> list[ChatCompletionMessageParam]:
        if backfill_field:  # A message's form then depends on those before it.
            return await super()._map_each_message(messages, backfill_field, backfill=backfill)
        mapped: list[ChatCompletionMessageParam] = []
        for message in messages:
            if message.metadata is None or "mapped" not in message.metadata:
                one = await super()._map_each_message([message], None, backfill=False)
                message.metadata = {"mapped": one}
            mapped += message.metadata["mapped"]
        return mapped
