"""One attempt at a model request, through pydantic-ai's model layer."""

import dataclasses
import importlib
import re
import warnings
from collections.abc import Awaitable, Callable
from functools import partial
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
from agentls.models.errors import ProviderError
from agentls.models.failures import classify
from agentls.models.history import History
from agentls.models.local.servers import context_size
from agentls.models.names import ModelName
from agentls.models.ollama import OLLAMA_PORT, OllamaContext
from agentls.models.prices import Prices
from agentls.models.tokens import counted_tokens
from agentls.models.tuning import check_model_settings
from agentls.models.types import Reply, Request, Sink, ToolSpec
from agentls.models.wire.endings import is_cut_off
from agentls.models.wire.http import Exchange, Transport, recording
from agentls.models.wire.paragraphs import Paragraphs
from agentls.models.wire.schemas import fitted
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

_NO_THINKING = re.compile(
    r"not support thinking|reasoning[_.]effort.* not (support|permit)|"
    r"(unsupported|unrecognized|unknown) [\w ]*: '?reasoning[_.]effort",
    re.I,
)
_ORDER_OF_ROLES = re.compile(r"role 'user' after role 'tool'", re.I)
_BAD_REASONING = re.compile(
    r"signature|encrypted.content|`?thinking`? block|type 'reasoning'|reasoning item", re.I
)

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
        sdk = importlib.import_module(f"agentls.models.providers.{name.api.sdk}")
        try:
            self._model: Model = sdk.build(name, endpoint, client, self._transport)
            _ = self._model.profile  # Some providers check the name only for this.
        except ai.UserError as error:
            raise AgentlsError("bad_config", f"{name.given}: {error}") from None
        place = f"@{httpx2.URL(endpoint.url).host}" if name.entry.base_url else ""
        self._history = History(
            self._model, f"{name.provider}:{name.model}{place}", name.api.dialect
        )
        self._prices = Prices(name)
        self._tools: dict[str, tuple[ToolSpec, ToolDefinition]] = {}
        self.has_price = self._prices.known
        self._takes_effort = True
        is_ollama = name.provider == "ollama" or httpx2.URL(endpoint.url).port == OLLAMA_PORT
        self._ollama = OllamaContext(client, endpoint.url, name.model) if is_ollama else None
        self._window = (
            context_size(name)
            if name.provider == "local"
            else name.entry.context_window or self._prices.context_window
        )

    @property
    def context_window(self) -> int | None:
        windows = (self._window, self._ollama.window if self._ollama else None)
        return min(filter(None, windows), default=None)

    async def ask(self, request: Request, sink: Sink) -> Reply:
        if self._ollama:
            await self._ollama.check_request(request)
        while True:
            habits = self._takes_effort, self._history.bridges
            try:
                return await self._ask(request, sink)
            except ProviderError as error:
                if error.transient or error.reason or error.kind != "provider_error":
                    raise
                if not self._adapt(request, error.message, habits):
                    raise

    def _adapt(self, request: Request, refusal: str, habits: tuple[bool, bool]) -> bool:
        """Leave out what the provider objects to, or it would fail every later request too."""
        if request.effort and _NO_THINKING.search(refusal):
            self._takes_effort = False
        elif _ORDER_OF_ROLES.search(refusal):
            self._history.bridges = True
        elif _BAD_REASONING.search(refusal):
            return self._history.forget_reasoning(request.messages)
        return habits != (self._takes_effort, self._history.bridges)

    async def _ask(self, request: Request, sink: Sink) -> Reply:
        settings = self._settings(request)
        if lacking := [feature for feature in request.features if not self._has(feature)]:
            problem = f"{self._name.given} does not have the feature {', '.join(lacking)}."
            raise AgentlsError("bad_config", problem)
        instructions = whole_characters(request.instructions)
        exchange = Exchange()
        responses: list[ModelResponse] = []
        show = partial(_show, sink=sink, paragraphs=self._history.paragraphs())
        try:
            parameters = ModelRequestParameters(
                function_tools=[self._tool(spec) for spec in request.tools],
                native_tools=[_FEATURES[feature]() for feature in request.features],
                instruction_parts=[InstructionPart(instructions)] if instructions else [],
            )
            history = self._history.convert(request.messages)
            async with recording(exchange):
                await self._stream(history, settings, parameters, show, responses)
                while responses[-1].state == "suspended" and len(responses) <= MAX_PAUSES:
                    messages = [*history, _joined(responses)]
                    await self._stream(messages, settings, parameters, show, responses)
            response = _joined(responses)
            cut_off = is_cut_off(response, self._name.given)
            usage = self._usage(request, responses, whole=True)
            if self._ollama:
                self._ollama.check_reply(request, usage.input_tokens, usage.output_tokens)
            response.state = "complete"
            message = self._history.reply(response, keep_calls=not cut_off)
        except BaseException as error:
            failure = error
            if isinstance(error, Exception):
                failure = classify(error, self._name.given, self._endpoint)
            # A limit may be told inside a stream, before any work is done.
            limited = isinstance(failure, AgentlsError) and failure.kind == "provider_rate_limit"
            if any(each.parts for each in responses) or (exchange.accepted and not limited):
                sink.broke_off(self._usage(request, responses, whole=False))
            raise failure from None
        lost = [call.tool_name for call in response.tool_calls] if cut_off else []
        return Reply(message, usage, cut_off, lost)

    def estimate(self, request: Request) -> Usage:
        return self._usage(request, [], whole=False)

    async def disconnect(self) -> None:
        await self._transport.aclose()

    async def _stream(
        self,
        messages: list[ModelMessage],
        settings: ModelSettings,
        parameters: ModelRequestParameters,
        show: Callable[[ModelResponseStreamEvent], Awaitable[object] | None],
        responses: list[ModelResponse],
    ) -> None:
        """Adds to `responses` as much as arrives, however the stream ends."""
        async with model_request_stream(
            self._model, messages, model_settings=settings, model_request_parameters=parameters
        ) as stream:
            try:
                async for event in stream:
                    if showing := show(event):
                        await showing
            finally:
                responses.append(stream.get())

    def _has(self, feature: Feature) -> bool:
        return _FEATURES[feature] in self._model.profile.get("supported_native_tools", ())

    def _settings(self, request: Request) -> ModelSettings:
        settings: Json = {"cache": True}
        if self._name.embedded:
            settings |= _EMBEDDED_SETTINGS
        # Other servers may refuse a field that only OpenAI knows.
        if request.cache_key and self._prices.seller == "openai":
            settings["openai_prompt_cache_key"] = request.cache_key[:64]
        # Newer Claude models narrate between calls in thinking blocks, which come empty unasked.
        if self._name.api.dialect == "anthropic":
            settings["thinking_summary"] = True
        if request.effort and self._takes_effort:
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
                parameters_json_schema=whole_json(fitted(spec.parameters)),
                strict=False,
            )
            known = self._tools[spec.name] = spec, definition
        return known[1]

    def _usage(self, request: Request, responses: list[ModelResponse], *, whole: bool) -> Usage:
        counted = counted_tokens(request, responses, whole=whole)
        details = (responses[-1].provider_details if responses else None) or {}
        asked = request.settings.get("service_tier") or request.settings.get("serviceTier")
        billed = counted.cost if self._name.provider == "openrouter" else None
        tier = details.get("service_tier") or asked
        return Usage(
            requests=1,
            input_tokens=counted.input_tokens,
            output_tokens=counted.output_tokens,
            cache_read_tokens=counted.cache_read_tokens,
            cache_write_tokens=counted.cache_write_tokens,
            cost=self._prices.cost(counted, tier, None if billed is None else float(billed)),
        )


def _show(
    event: ModelResponseStreamEvent, sink: Sink, paragraphs: Paragraphs
) -> Awaitable[object] | None:
    if isinstance(event, PartStartEvent):
        paragraphs.start(event.part)
    match event:
        case (
            PartDeltaEvent(delta=TextPartDelta(content_delta=text))
            | PartStartEvent(part=TextPart(content=text))
        ) if text:
            return sink.text(paragraphs.gap_before(text) + text)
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
