"""One attempt at a model request, through pydantic-ai's model layer."""

import dataclasses
import importlib
import warnings
from collections.abc import Awaitable
from typing import cast

import httpx2
import pydantic_ai
from pydantic_ai import exceptions as ai
from pydantic_ai.direct import model_request_stream
from pydantic_ai.messages import (
    InstructionPart,
    ModelMessage,
    ModelResponse,
    ModelResponseStreamEvent,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
    ThinkingPart,
    ThinkingPartDelta,
)
from pydantic_ai.models import Model, ModelRequestParameters
from pydantic_ai.native_tools import CodeExecutionTool, WebFetchTool, WebSearchTool
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from agentls.models.endpoint import Endpoint
from agentls.models.failures import classify
from agentls.models.history import History
from agentls.models.http import Exchange, Transport, recording
from agentls.models.local.servers import context_size
from agentls.models.names import PROVIDERS, ModelName
from agentls.models.prices import Prices
from agentls.models.tokens import counted_tokens
from agentls.models.tuning import check_model_settings
from agentls.models.types import Reply, Request, Sink, ToolSpec
from agentls.system.text import whole_characters, whole_json
from agentls_protocol.agents import Feature
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage
from agentls_protocol.wire import Json

MAX_PAUSES = 8
"""How often a reply is continued when the provider pauses it between its own tools."""
MAX_CACHED_TOOLS = 512

_FEATURES = {
    "web_search": WebSearchTool,
    "url_context": WebFetchTool,
    "code_execution": CodeExecutionTool,
}
# The small model rambles when it samples, and may never stop.
_EMBEDDED_SETTINGS = {"temperature": 0, "max_tokens": 1024}

pydantic_ai.BANNER_ENABLED = False
warnings.filterwarnings("ignore", category=ai.UnsupportedSettingWarning)
warnings.filterwarnings("ignore", category=ai.DeprecatedModelWarning)


class Backend:
    """Building one blocks, on imports and on certificates."""

    def __init__(self, name: ModelName, endpoint: Endpoint, stall_timeout: float) -> None:
        self._name = name
        self._endpoint = endpoint
        self._transport = Transport(endpoint, stall_timeout)
        client = httpx2.AsyncClient(transport=self._transport, trust_env=False)
        sdk = importlib.import_module(f"agentls.models.providers.{PROVIDERS[name.provider].sdk}")
        self._model: Model = sdk.build(name, endpoint, client, self._transport)
        place = f"@{httpx2.URL(endpoint.url).host}" if name.entry.base_url else ""
        self._history = History(self._model, f"{name.provider}:{name.model}{place}")
        self._prices = Prices(name)
        self._tools: dict[str, tuple[ToolSpec, ToolDefinition]] = {}
        self.has_price = self._prices.known
        self.context_window = (
            context_size(name)
            if name.provider == "local"
            else name.entry.context_window or self._prices.context_window
        )

    async def ask(self, request: Request, sink: Sink) -> Reply:
        settings = self._settings(request)
        if lacking := [feature for feature in request.features if not self._has(feature)]:
            problem = f"{self._name.given} does not have the feature {', '.join(lacking)}."
            raise AgentlsError("bad_config", problem)
        instructions = whole_characters(request.instructions)
        exchange = Exchange()
        responses: list[ModelResponse] = []
        try:
            parameters = ModelRequestParameters(
                function_tools=[self._tool(spec) for spec in request.tools],
                native_tools=[_FEATURES[feature]() for feature in request.features],
                instruction_parts=[InstructionPart(instructions)] if instructions else [],
            )
            history = self._history.convert(request.messages)
            async with recording(exchange):
                await self._stream(history, settings, parameters, sink, responses)
                while responses[-1].state == "suspended" and len(responses) <= MAX_PAUSES:
                    messages = [*history, _joined(responses)]
                    await self._stream(messages, settings, parameters, sink, responses)
            response = _joined(responses)
            self._check_ending(response)
            cut_off = response.finish_reason == "length" or response.state == "suspended"
            response.state = "complete"
            message = self._history.reply(response, keep_calls=not cut_off)
        except BaseException as error:
            if exchange.accepted:
                sink.broke_off(self._usage(request, responses, whole=False))
            if isinstance(error, Exception):
                raise classify(error, self._name.given, self._endpoint) from None
            raise
        lost = [call.tool_name for call in response.tool_calls] if cut_off else []
        return Reply(message, self._usage(request, responses, whole=True), cut_off, lost)

    def estimate(self, request: Request) -> Usage:
        return self._usage(request, [], whole=False)

    async def disconnect(self) -> None:
        await self._transport.aclose()

    async def _stream(
        self,
        messages: list[ModelMessage],
        settings: ModelSettings,
        parameters: ModelRequestParameters,
        sink: Sink,
        responses: list[ModelResponse],
    ) -> None:
        """Adds to `responses` as much as arrives, however the stream ends."""
        async with model_request_stream(
            self._model, messages, model_settings=settings, model_request_parameters=parameters
        ) as stream:
            try:
                async for event in stream:
                    if showing := _show(event, sink):
                        await showing
            finally:
                responses.append(stream.get())

    def _has(self, feature: Feature) -> bool:
        return _FEATURES[feature] in self._model.profile.get("supported_native_tools", ())

    def _check_ending(self, response: ModelResponse) -> None:
        details = response.provider_details or {}
        reason = details.get("finish_reason")
        if response.finish_reason == "content_filter":
            why = details.get("refusal") or details.get("block_reason") or reason
            raise ai.ModelRequestRejectedError(self._name.model, f"content filter: {why}")
        if response.finish_reason == "error" or reason == "error":
            raise ai.ModelAPIError(self._name.model, f"it ended with {reason}")
        if response.finish_reason is None and reason is None:
            raise ai.ModelAPIError(self._name.model, "the stream ended with no finish reason")

    def _settings(self, request: Request) -> ModelSettings:
        settings: Json = {"cache": True}
        if self._name.embedded:
            settings |= _EMBEDDED_SETTINGS
        # Other servers may refuse a field that only OpenAI knows.
        if request.cache_key and self._prices.seller == "openai":
            settings["openai_prompt_cache_key"] = request.cache_key[:64]
        if request.effort:
            settings["thinking"] = request.effort != "none" and request.effort
            # pydantic-ai drops the effort for a model that it has never heard of.
            if not (self._prices.seller or self._model.profile.get("supports_thinking")):
                settings["openai_reasoning_effort"] = request.effort
        return cast(ModelSettings, settings | check_model_settings(request.settings))

    def _tool(self, spec: ToolSpec) -> ToolDefinition:
        known = self._tools.get(spec.name)
        if known is None or known[0] != spec:
            if len(self._tools) >= MAX_CACHED_TOOLS:
                self._tools.clear()
            definition = ToolDefinition(
                name=spec.name,
                description=whole_characters(spec.description),
                parameters_json_schema=whole_json(spec.parameters),
                strict=False,
            )
            known = self._tools[spec.name] = spec, definition
        return known[1]

    def _usage(self, request: Request, responses: list[ModelResponse], *, whole: bool) -> Usage:
        counted = counted_tokens(request, responses, whole=whole)
        return Usage(
            requests=1,
            input_tokens=counted.input_tokens,
            output_tokens=counted.output_tokens,
            cache_read_tokens=counted.cache_read_tokens,
            cache_write_tokens=counted.cache_write_tokens,
            cost=self._prices.cost(counted),
        )


def _show(event: ModelResponseStreamEvent, sink: Sink) -> Awaitable[object] | None:
    match event:
        case (
            PartDeltaEvent(delta=TextPartDelta(content_delta=text))
            | PartStartEvent(part=TextPart(content=text))
        ) if text:
            return sink.text(text)
        case (
            PartDeltaEvent(delta=ThinkingPartDelta(content_delta=thought))
            | PartStartEvent(part=ThinkingPart(content=thought))
        ) if thought:
            sink.reasoning(thought)
    return None


def _joined(responses: list[ModelResponse]) -> ModelResponse:
    """One reply from the pieces that a provider's pauses cut it into."""
    parts = [part for response in responses for part in response.parts]
    return dataclasses.replace(responses[-1], parts=parts)
