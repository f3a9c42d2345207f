"""One live model at one address."""

import importlib
import re
from contextlib import AbstractAsyncContextManager

from pydantic_ai.messages import InstructionPart
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.realtime import RealtimeError, RealtimeModel
from pydantic_ai.realtime.codec import RealtimeConnection
from pydantic_ai.tools import ToolDefinition
from pydantic_ai.usage import RequestUsage

from agentls.models.endpoint import Endpoint
from agentls.models.errors import ProviderError
from agentls.models.failures import classify
from agentls.models.live.seed import seed
from agentls.models.names import ModelName
from agentls.models.prices import Prices
from agentls.models.types import Request
from agentls.models.wire.schemas import fitted
from agentls.system.text import whole_characters, whole_json
from agentls_protocol.errors import AgentlsError
from agentls_protocol.talk import SAMPLE_RATE
from agentls_protocol.usage import Usage

USUAL_WINDOW = 32_000
SEED_SHARE = 0.4
"""Of the context window. The rest is for the instructions, the tools and the talk itself."""
_REFUSED = re.compile(r"closed: 100[78]")
"""Gemini refuses a key, a model or a setting by closing the connection."""


class Provider:
    """Building one blocks, on imports and on certificates."""

    def __init__(self, name: ModelName, endpoint: Endpoint) -> None:
        self.name = name
        self._endpoint = endpoint
        sdk = importlib.import_module(f"agentls.models.live.{name.api.sdk}")
        self._model: RealtimeModel = sdk.build(name, endpoint)
        self._prices = Prices(name)
        profile = self._model.profile
        self.has_price = self._prices.known
        self.input_rate = profile.get("audio_input_sample_rate", SAMPLE_RATE)
        self.tells_of_speech = profile.get("emits_input_speech_events", False)
        self.takes_commands = profile.get("supports_manual_turn_control", False)
        """It can be told to respond, to stop, and how much was heard."""
        self._window = name.entry.context_window or profile.get("context_window") or USUAL_WINDOW

    def connect(self, request: Request) -> AbstractAsyncContextManager[RealtimeConnection]:
        tools = [
            ToolDefinition(
                name=tool.name,
                description=whole_characters(tool.description),
                parameters_json_schema=whole_json(fitted(tool.parameters)),
                strict=False,
            )
            for tool in request.tools
        ]
        instructions = [InstructionPart(whole_characters(request.instructions))]
        return self._model.connect(
            messages=seed(request.messages, int(self._window * SEED_SHARE)),
            model_settings=None,
            model_request_parameters=ModelRequestParameters(
                function_tools=tools, instruction_parts=instructions
            ),
        )

    def priced(self, usage: RequestUsage) -> Usage:
        return Usage(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cache_read_tokens=usage.cache_read_tokens,
            cost=self._prices.cost(usage, None, None),
        )

    def explained(self, error: Exception) -> AgentlsError:
        if _REFUSED.search(said := str(error)):
            message = f"{self.name.given}: {self.without_keys(said)}"
            if "API key" in said:
                advice = f"Check {self._endpoint.key_source}."
                return ProviderError("provider_auth", f"{message} {advice}")
            return ProviderError("provider_error", message)
        if type(error) is RealtimeError or isinstance(error, OSError):
            return self.lost(f"cannot reach {self._endpoint.url}. {error}")
        return classify(error, self.name.given, self._endpoint)

    def lost(self, why: str) -> ProviderError:
        message = f"{self.name.given}: {self.without_keys(why)}"
        return ProviderError("provider_unreachable", message, transient=True)

    def without_keys(self, text: str) -> str:
        for _, value in self._endpoint.headers:
            text = text.replace(value.removeprefix("Bearer "), "…")
        return whole_characters(text[:500])
