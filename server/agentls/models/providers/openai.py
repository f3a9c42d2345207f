"""OpenAI's Responses API, and Chat Completions as OpenAI and compatible servers speak it."""

from functools import cached_property
from typing import Any, cast

import httpx2
from openai import AsyncOpenAI
from openai.resources.chat import AsyncChat, AsyncCompletions
from openai.resources.responses import AsyncResponses
from pydantic_ai.models import Model, infer_model
from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModelSettings
from pydantic_ai.profiles.openai import OpenAIModelProfile
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

from agentls.models.endpoint import Endpoint
from agentls.models.names import ModelName
from agentls.models.providers.extra_body import in_extra_body
from agentls.models.wire.http import PLACEHOLDER_KEY, Transport

_CHAT_PROFILE = OpenAIModelProfile(
    openai_chat_streaming_requires_finish_reason=True,
    # Some servers give a running total in each chunk. For the rest, the last one is the only one.
    openai_chat_streaming_repeats_usage_totals=True,
)
_NO_REASONING_BACK = OpenAIModelProfile(openai_chat_send_back_thinking_parts=False)
_PROFILES: dict[str, OpenAIModelProfile] = {
    "ollama": {"supports_document_input": False},
    "local": {"supports_document_input": False, "supports_image_input": False},
    "groq": _NO_REASONING_BACK,
    "cohere": _NO_REASONING_BACK | {"openai_chat_supports_max_completion_tokens": False},
    "mistral": _NO_REASONING_BACK
    | {"openai_chat_supports_max_completion_tokens": False, "tool_call_id_length": 9},
}


def build(
    name: ModelName, endpoint: Endpoint, http: httpx2.AsyncClient, transport: Transport
) -> Model:
    client = _Client(
        api_key=PLACEHOLDER_KEY, base_url=endpoint.url, http_client=http, max_retries=0
    )
    provider = _provider(name, client)
    prefix = "openai-chat" if name.api.generic or name.upstream == "ollama" else name.upstream
    kind: Any = type(infer_model(f"{prefix}:{name.model}", lambda _: provider))
    if issubclass(kind, OpenAIChatModel):
        profile = _CHAT_PROFILE | _PROFILES.get(name.upstream, {})
        return cast(Model, kind(name.model, provider=provider, profile=profile))
    # We send the whole history each time, so the provider has no reason to keep it.
    settings = OpenAIResponsesModelSettings(openai_store=False)
    return cast(Model, kind(name.model, provider=provider, settings=settings))


def _provider(name: ModelName, client: AsyncOpenAI) -> Provider[AsyncOpenAI]:
    if name.api.generic or (name.provider == "openai-chat" and name.entry.base_url):
        return OpenAICompatibleProvider("compatible", openai_client=client)
    provider_class: Any = infer_provider_class(name.upstream)
    provider: Provider[AsyncOpenAI] = provider_class(openai_client=client)
    return provider


def _keep_empty_reasoning(messages: list[dict[str, Any]]) -> None:
    """pydantic-ai adds it only after the last user message, so each new one changes the past."""
    used = [key for key in ("reasoning", "reasoning_content") if any(key in m for m in messages)]
    for message in messages if len(used) == 1 else ():
        if message.get("tool_calls"):
            message.setdefault(used[0], "")


class _Completions(AsyncCompletions):
    async def create(self, **arguments: Any) -> Any:
        _keep_empty_reasoning(arguments["messages"])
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
