"""Which model a live conversation uses."""

import re

from agentls.config.settings import Settings
from agentls.models.names import ModelName, parse_name
from agentls_protocol.errors import AgentlsError

_EXAMPLES = "openai:gpt-realtime or google:gemini-2.5-flash-native-audio-latest"
_LIVE_NAMES = {
    "openai": "realtime",
    "openai-chat": "realtime",
    "google": "live|native-audio",
}


def live_name(name: str | None, settings: Settings) -> ModelName:
    """Raises unless it names a live model."""
    if not name or not name.strip():
        raise AgentlsError(
            "no_model",
            "No live model is set. Put `live_model: NAME` in config.yaml or in a profile, or "
            f"pass `agentls talk --model NAME`. NAME is such as {_EXAMPLES}.",
        )
    parsed = parse_name(name, settings)
    pattern = _LIVE_NAMES.get(parsed.provider)
    if not pattern or not re.search(pattern, parsed.model, re.I):
        raise AgentlsError(
            "bad_config",
            f"{parsed.given} is not a live model. Talking needs OpenAI Realtime or Gemini Live, "
            f"such as {_EXAMPLES}.",
        )
    return parsed
