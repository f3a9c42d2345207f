"""The tokens of one attempt: as the provider counted them, and estimated where it did not."""

import json

from pydantic_ai.messages import (
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
)
from pydantic_ai.usage import RequestUsage

from agentls.models.types import Message, Request

CHARACTERS_PER_TOKEN = 4


def counted_tokens(
    request: Request, responses: list[ModelResponse], *, whole: bool
) -> RequestUsage:
    """Limits and compaction must work with a server that reports no usage too."""
    counted = sum((response.usage for response in responses), RequestUsage())
    if whole and (counted.input_tokens or counted.output_tokens):
        return counted
    if not counted.input_tokens:
        counted.input_tokens = _request_length(request) // CHARACTERS_PER_TOKEN
    # A stream's count of its output comes at the end, or starts with a token or two.
    if not (counted.output_tokens and responses[-1].finish_reason):
        written = sum(_part_length(part) for response in responses for part in response.parts)
        counted.output_tokens = max(counted.output_tokens, written // CHARACTERS_PER_TOKEN)
    return counted


def _request_length(request: Request) -> int:
    tools = [(tool.name, tool.description, tool.parameters) for tool in request.tools]
    messages = sum(map(_message_length, request.messages))
    return len(request.instructions) + len(json.dumps(tools)) + messages


def _message_length(message: Message) -> int:
    return len(message.text) + sum(len(call.arguments) for call in message.calls)


def _part_length(part: ModelResponsePart) -> int:
    if isinstance(part, ToolCallPart):
        return len(str(part.args or ""))
    return len(part.content) if isinstance(part, TextPart | ThinkingPart) else 0
