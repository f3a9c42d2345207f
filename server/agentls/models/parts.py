"""A message's parts as JSON: as pydantic-ai spells a reply, and as a stored row orders them."""

from dataclasses import replace

from agentls.models.types import Attachment, Call, Message, Part, Reasoning, Text
from agentls_protocol.wire import Json

_UNUSED = ("parts", "usage", "timestamp", "request_timestamp", "duration", "metadata")
"""The fields of a response that no provider is sent again."""
GAP_MARK = {"gap": True}
"""The `native` of a text that we put between two others. Their author is not sent it."""
_WHOLE_RESPONSE = 1
"""The version of `native` that held all of a reply, its text and calls included."""


def from_response(response: Json, calls: tuple[Call, ...], origin: str) -> Message:
    """`calls` are those of the response, in its order."""
    remaining = iter(calls)
    parts: list[Part] = []
    for fields in map(dict, response["parts"]):
        match fields["part_kind"]:
            case "text":
                parts.append(Text(fields["content"], native=_less(fields, "part_kind", "content")))
            case "tool-call":
                native = _less(fields, "part_kind", "tool_name", "args", "tool_call_id")
                parts.append(replace(next(remaining), native=native))
            case "thinking":
                parts.append(Reasoning(fields.pop("content"), native=fields))
            case _:
                parts.append(Reasoning("", native=fields))
    native = {"origin": origin, "response": _less(response, *_UNUSED) or {}}
    return Message("assistant", parts=parts, native=native)


def to_response(message: Message) -> Json:
    """The reverse of `from_response`."""
    parts: list[Json] = []
    for part in message.parts:
        native = part.native or {}
        match part:
            case Text() if native != GAP_MARK:
                parts.append(native | {"part_kind": "text", "content": part.text})
            case Call():
                call = {"tool_name": part.name, "args": part.arguments, "tool_call_id": part.id}
                parts.append(native | {"part_kind": "tool-call"} | call)
            case Reasoning() if native.get("part_kind") == "thinking":
                parts.append(native | {"content": part.text})
            case Reasoning() if native:
                parts.append(native)
    return {**(message.native or {}).get("response", {}), "parts": parts}


def layout(message: Message) -> Json:
    """What a row needs beside the text, attachments and calls. Nothing, for most messages."""
    plain = Message(message.role, message.text, message.attachments, message.calls)
    if message.parts == plain.parts and not message.native:
        return {}
    parts: list[Json] = []
    start = 0
    for part in message.parts:
        fields: Json
        match part:
            case Text():
                fields = {"kind": "text", "span": [start, start := start + len(part.text)]}
            case Reasoning():
                fields = {"kind": "reasoning", "text": part.text}
            case Call():
                fields = {"kind": "call"}
            case Attachment():
                fields = {"kind": "media"}
        parts.append(fields | ({"native": part.native} if part.native else {}))
    return {"parts": parts, "native": message.native}


def arranged(plain: Message, row: Json) -> Message:
    """The message that a row holds, from its plain form and its `layout`."""
    native = row.get("native")
    if native and native.get("version") == _WHOLE_RESPONSE:
        return from_response(native["response"], plain.calls, native["origin"])
    if "parts" not in row:
        return plain
    text, calls, attachments = plain.text, iter(plain.calls), iter(plain.attachments)
    parts: list[Part] = []
    for fields in row["parts"]:
        part: Part
        match fields["kind"]:
            case "text":
                part = Text(text[slice(*fields["span"])])
            case "reasoning":
                part = Reasoning(fields["text"])
            case "call":
                part = next(calls)
            case _:
                part = next(attachments)
        parts.append(replace(part, native=fields.get("native")))
    return replace(plain, parts=tuple(parts), native=native)


def _less(fields: Json, *names: str) -> Json | None:
    return {name: value for name, value in fields.items() if name not in names} or None
