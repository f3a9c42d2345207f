"""Mends the streams of servers that speak Chat Completions nearly as OpenAI does."""

from typing import Any

from agentls_protocol.wire import Json


class ChatRepairs:
    def __init__(self) -> None:
        self._indexes = _CallIndexes()
        self._finished = False
        self._closing: Json | None = None
        """The latest chunk, if it held only the usage."""

    def mend(self, chunk: Json) -> list[Json]:
        """The chunks to send in its place."""
        self._indexes.repair(chunk)
        choices, usage = chunk["choices"], chunk.get("usage")
        self._finished |= any(choice.get("finish_reason") for choice in choices)
        self._closing = chunk if usage and not choices else None
        if not usage:
            return [chunk]
        _count_reasoning(usage)
        if chunk.get("error"):  # The SDK raises at once, and the tokens would go uncounted.
            return [{name: value for name, value in chunk.items() if name != "error"}, chunk]
        return [chunk]

    def done(self) -> list[Json]:
        """Snowflake gives no finish reason. Its usage and `[DONE]` show that the reply is whole."""
        if self._finished or not self._closing:
            return []
        choice = {"index": 0, "delta": {}, "finish_reason": "stop"}
        return [self._closing | {"choices": [choice]}]


def _count_reasoning(usage: Json) -> None:
    """xAI and Gemini bill reasoning as output, but count it only in the total."""
    written = (usage.get("total_tokens") or 0) - (usage.get("prompt_tokens") or 0)
    if usage.get("prompt_tokens") and written > (usage.get("completion_tokens") or 0):
        usage["completion_tokens"] = written
        usage.pop("completion_tokens_details", None)  # Or they might be added once more.


class _CallIndexes:
    """Numbers the calls of a Chat Completions stream, whose indexes may be missing or all equal."""

    def __init__(self) -> None:
        self._count = 0
        self._by_id: dict[tuple[Any, str], int] = {}
        self._by_index: dict[Any, int] = {}
        """For each index as it was sent, the call that it last stood for."""
        self._started: set[int] = set()
        """The calls that have had arguments."""

    def repair(self, event: Json) -> None:
        for choice in event["choices"]:
            choice["delta"] = choice.get("delta") or {}
            for call in choice["delta"].get("tool_calls") or ():
                call["index"] = self._number(call)

    def _number(self, call: Json) -> int:
        index, call_id = call.get("index"), call.get("id")
        function = call.get("function") or {}
        number = self._by_index.get(index)
        if call_id and (index, call_id) in self._by_id:
            number = self._by_id[index, call_id]
            function.pop("name", None)  # Repeated in each chunk by some servers.
        elif number is None or (function.get("name") and (call_id or number in self._started)):
            number = self._count
            self._count += 1
            if call_id and function.get("name"):
                self._by_id[index, call_id] = number
        self._by_index[index] = number
        if function.get("arguments"):
            self._started.add(number)
        return number
