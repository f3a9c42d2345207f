"""The `model_settings` that a profile or a client may give.

A project's profile can set these, so the list holds nothing that changes where a request goes,
its headers, or which model is billed.
"""

from typing import Literal

from pydantic import Field, ValidationError

from agentls.config.fields import Section
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json, explain


class Tuning(Section):
    max_tokens: int | None = Field(default=None, gt=0)
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    top_k: int | None = Field(default=None, ge=0)
    seed: int | None = None
    presence_penalty: float | None = Field(default=None, ge=-2, le=2)
    frequency_penalty: float | None = Field(default=None, ge=-2, le=2)
    stop_sequences: list[str] | None = None
    parallel_tool_calls: bool | None = None
    thinking_summary: bool | None = None
    cache: bool | Literal["5m", "30m", "1h", "12h"] | None = None
    service_tier: Literal["auto", "default", "flex", "priority"] | None = None
    openai_text_verbosity: Literal["low", "medium", "high"] | None = None
    google_safety_settings: list[dict[str, str]] | None = None


def check_model_settings(settings: Json) -> Json:
    """The settings as the model layer takes them. Raises `bad_config`."""
    if not settings:
        return {}
    try:
        return Tuning.model_validate(settings).model_dump(exclude_none=True)
    except ValidationError as error:
        known = ", ".join(Tuning.model_fields)
        message = f"Bad model settings: {explain(error)}. The settings are {known}."
        raise AgentlsError("bad_config", message) from None
