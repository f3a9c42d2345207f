"""A history, as a new live connection is given it."""

from collections.abc import Sequence

from pydantic_ai import messages as ai

from agentls.models.types import Message
from agentls.system.text import whole_characters

CHARS_PER_TOKEN = 3
STILL_RUNNING = "This call is still running. Its result will follow. Do not repeat it."
_LEFT_OUT = "[The earlier part of this conversation is left out.]"
_ATTACHED = "\n[An attachment is left out: a live conversation carries only text and speech.]"


def words_of(message: Message) -> str:
    return whole_characters(message.text) + (_ATTACHED if message.attachments else "")


def seed(messages: Sequence[Message], tokens: int) -> list[ai.ModelMessage]:
    """The latest that fit. Each call has a result, since providers refuse one without."""
    start = _start(messages, tokens * CHARS_PER_TOKEN)
    seeded: list[ai.ModelMessage] = [_said(_LEFT_OUT)] if start else []
    open_calls: dict[str, str] = {}
    for message in messages[start:]:
        words = words_of(message)
        if message.role == "user":
            seeded.append(_said(words))
        elif message.role == "tool":
            if tool := open_calls.pop(message.call_id or "", None):
                seeded.append(_result(tool, message.call_id or "", words))
        elif words or message.calls:
            open_calls = {call.id: call.name for call in message.calls}
            calls = [ai.ToolCallPart(one.name, one.arguments, one.id) for one in message.calls]
            seeded.append(ai.ModelResponse([*([ai.TextPart(words)] if words else []), *calls]))
    return seeded + [_result(tool, key, STILL_RUNNING) for key, tool in open_calls.items()]


def _start(messages: Sequence[Message], room: int) -> int:
    """The last round is kept whatever its size, or its calls would be made again."""
    start = len(messages)
    for index in reversed(range(len(messages))):
        message = messages[index]
        room -= len(message.text) + sum(len(call.arguments) for call in message.calls)
        if room < 0 and start < len(messages):
            break
        if message.role != "tool":
            start = index
    return start


def _said(words: str) -> ai.ModelRequest:
    return ai.ModelRequest([ai.UserPromptPart(words)])


def _result(tool: str, call_id: str, words: str) -> ai.ModelRequest:
    return ai.ModelRequest([ai.ToolReturnPart(tool, words, call_id)])
