"""OpenAI's Responses API, and Chat Completions as OpenAI and compatible servers speak it."""

from collections.abc import Sequence
from typing import Any

import httpx2
from openai import AsyncOpenAI, AsyncStream, NotGiven, Omit
from openai.types.chat import ChatCompletionChunk, ChatCompletionMessageParam
from pydantic_ai.messages import ModelMessage
from pydantic_ai.models import Model
from pydantic_ai.models.openai import (
    OpenAIChatModel,
    OpenAIResponsesModel,
    OpenAIResponsesModelSettings,
    _chat_model,
)
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider
from pydantic_core import to_json

from agentls.models.bulk import bypass
from agentls.models.endpoint import Endpoint
from agentls.models.http import PLACEHOLDER_KEY, Transport
from agentls.models.names import ModelName
from agentls_protocol.wire import Json

_CHAT_PROFILE = OpenAIModelProfile(openai_chat_streaming_requires_finish_reason=True)
_FILE_INPUT: dict[str, OpenAIModelProfile] = {
    "ollama": {"supports_document_input": False},
    "local": {"supports_document_input": False, "supports_image_input": False},
}

# We send no cache points, and looking for them walks the whole history for every request.
vars(_chat_model)["move_leading_cache_breakpoints"] = lambda *_, **__: None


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
    _post_directly(client, transport)
    if name.provider == "openrouter":
        from pydantic_ai.models.openrouter import OpenRouterModel

        return OpenRouterModel(name.model, provider=provider, profile=_CHAT_PROFILE)
    profile = _CHAT_PROFILE | _FILE_INPUT.get(name.provider, {})
    return _ChatModel(name.model, provider=provider, profile=profile)


def _post_directly(client: AsyncOpenAI, transport: Transport) -> None:
    """The arguments of `create` are the request's JSON, and checking them doubles its cost."""
    url = client.base_url.copy_with(path=f"{client.base_url.path.rstrip('/')}/chat/completions")
    request = httpx2.Request("POST", url)  # Only for errors to name.

    async def create(
        *, extra_body: Json | None, extra_headers: object, timeout: object, **fields: object
    ) -> AsyncStream[ChatCompletionChunk]:
        fields |= extra_body or {}
        given = {name: v for name, v in fields.items() if not isinstance(v, Omit | NotGiven)}
        response = await transport.send("POST", url, to_json(given), {})
        response.request = request
        if not response.is_success:
            await response.aread()
            response.raise_for_status()
        return AsyncStream(cast_to=ChatCompletionChunk, response=response, client=client)

    client.chat.completions.create = create  # type: ignore[assignment,method-assign]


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
