"""Tidies a provider's server-sent events before its SDK parses them.

Parsing an event costs the SDK and pydantic-ai some 20 times what `json.loads` does, so adjacent
deltas that arrived together become one.
"""

import json
import re
from collections.abc import Hashable
from typing import NamedTuple

from agentls.models.errors import ProviderError
from agentls.models.wire.chat import ChatRepairs
from agentls.system.text import whole_json
from agentls_protocol.wire import Json

MAX_EVENT_BYTES = 16 * 2**20

_EVENT = re.compile(rb"((?:event:[^\n]*\n)?data: ?)(\{[^\n]*)")
_CHAT_FIELDS = ("content", "reasoning", "reasoning_content")
_RESPONSES_DELTAS = (
    "response.output_text.delta",
    "response.reasoning_summary_text.delta",
    "response.function_call_arguments.delta",
)
_ANTHROPIC_FIELDS = {
    "text_delta": "text",
    "thinking_delta": "thinking",
    "input_json_delta": "partial_json",
}


class _Delta(NamedTuple):
    """An event that only adds `holder[field]` to the part of the reply named by `part`."""

    part: Hashable
    holder: Json
    field: str


class EventMerger:
    def __init__(self) -> None:
        self._unfinished = bytearray()
        self._texts: list[str] = []
        self._latest: tuple[bytes, Json, _Delta] | None = None
        """The newest of the deltas in `_texts`. It carries them all, as its usage is the latest."""
        self._chat = ChatRepairs()

    def feed(self, data: bytes, *, last: bool = False) -> bytes:
        """The events that `data` completes."""
        self._unfinished += data
        if len(self._unfinished) > MAX_EVENT_BYTES:
            message = f"The model sent an event larger than {MAX_EVENT_BYTES >> 20} MiB."
            raise ProviderError("provider_error", message)
        if b"\n" not in data and not last:
            return b""
        *events, rest = bytes(self._unfinished).replace(b"\r\n", b"\n").split(b"\n\n")
        self._unfinished = bytearray(b"" if last else rest)
        out: list[bytes] = []
        for event in events:
            self._take(event, out)
        # Half of a surrogate pair waits for its other half.
        if last or not (self._texts and "\ud800" <= self._texts[-1][-1:] <= "\udbff"):
            self._flush(out)
        return b"\n\n".join([*out, rest if last else b""])

    def _take(self, event: bytes, out: list[bytes]) -> None:
        try:
            match = _EVENT.fullmatch(event)
            head, payload = (match[1], json.loads(match[2].decode())) if match else (b"", {})
            delta = _find_delta(payload)
            if delta is None and "choices" in payload:
                event = b"\n\n".join(_encode(head, each) for each in self._chat.mend(payload))
            elif not match and event.endswith(b"[DONE]"):
                event = b"\n\n".join([*(_encode(b"data: ", e) for e in self._chat.done()), event])
            elif delta is None and payload and b"\\ud" in event.lower():
                event = _encode(head, payload)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            delta = None  # The SDK reports what is wrong with it.
        if self._latest and (delta is None or delta.part != self._latest[2].part):
            self._flush(out)
        if delta is None:
            out.append(event)
        else:
            self._texts.append(delta.holder[delta.field])
            self._latest = head, payload, delta

    def _flush(self, out: list[bytes]) -> None:
        if self._latest:
            head, payload, delta = self._latest
            delta.holder[delta.field] = "".join(self._texts)
            out.append(_encode(head, payload))
            self._texts, self._latest = [], None


def _encode(head: bytes, payload: Json) -> bytes:
    # Back to ASCII: a raw U+2028 would end the line for an SDK that uses `splitlines`.
    encoded = json.dumps(payload)
    if "\\ud" in encoded:
        encoded = json.dumps(whole_json(payload))
    return head + encoded.encode()


def _find_delta(event: Json) -> _Delta | None:
    delta = None
    if "choices" in event:
        delta = _chat_delta(event)
    elif "candidates" in event:
        delta = _gemini_delta(event)
    elif event.get("type") in _RESPONSES_DELTAS:
        place = map(event.get, ("type", "item_id", "content_index", "summary_index"))
        delta = _Delta(tuple(place), event, "delta")
    elif event.get("type") == "content_block_delta":
        field = _ANTHROPIC_FIELDS.get(event["delta"]["type"])
        delta = _Delta((event["index"], field), event["delta"], field) if field else None
    return delta if delta and isinstance(delta.holder[delta.field], str) else None


def _chat_delta(event: Json) -> _Delta | None:
    if len(event["choices"]) != 1 or event.get("usage") or event.get("error"):
        return None
    choice = event["choices"][0]
    delta = choice.get("delta") or {}
    fields = [field for field, value in delta.items() if value and field != "role"]
    if not fields and delta.get("content") == "":  # How a reply opens.
        fields = ["content"]
    if choice.get("finish_reason") or len(fields) != 1 or fields[0] not in _CHAT_FIELDS:
        return None
    return _Delta(fields[0], delta, fields[0])


def _gemini_delta(event: Json) -> _Delta | None:
    (candidate,) = event["candidates"]
    parts = candidate.get("content", {}).get("parts", ())
    if len(parts) != 1 or candidate.keys() - {"content", "index"}:
        return None
    if parts[0].keys() - {"thought"} != {"text"}:
        return None
    return _Delta(bool(parts[0].get("thought")), parts[0], "text")
