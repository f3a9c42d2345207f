"""How a reply ended: whole, at the output limit, or in a way that makes it no reply."""

from pydantic_ai.messages import ModelResponse, TextPart

from agentls.models.errors import ProviderError

# Beside those that pydantic-ai knows.
_WHOLE = ("stop", "end", "end_turn", "eos", "eos_token", "stop_sequence", "complete", "tool_use")
_CUT_OFF = ("length", "max_tokens", "model_length", "model_context_window_exceeded")
_REFUSED = ("sensitive", "refusal", "content_filtered")
_BUSY = ("insufficient_system_resource",)


def is_cut_off(response: ModelResponse, model: str) -> bool:
    """Raises unless the reply is whole, or stopped at the output limit."""
    details = response.provider_details or {}
    given = details.get("finish_reason")
    reason, known = str(given or "").lower(), response.finish_reason
    if known == "content_filter" or reason in _REFUSED:
        why = str(details.get("refusal") or details.get("block_reason") or given)
        line = " ".join("".join(filter(str.isprintable, word)) for word in why[:500].split())
        message = f"{model}: the request was refused: content filter: {line.rstrip('.')}."
        raise ProviderError("provider_error", message, reason="refusal")
    if known == "length" or reason in _CUT_OFF or response.state == "suspended":
        return True
    if known == "error" or not (known or reason in _WHOLE):
        what = f"ended with {str(given)[:80]!r}" if given else "ended with no finish reason"
    elif not response.tool_calls and not any(
        isinstance(part, TextPart) and part.content.strip() for part in response.parts
    ):
        what = "is empty"
    else:
        return False
    message = f"{model}: the reply {what}."
    raise ProviderError("provider_error", message, transient=True, busy=reason in _BUSY)
