"""Converts between our messages and pydantic-ai's."""

import base64
import copy
import dataclasses
import re
import uuid
from collections.abc import Sequence
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    TextPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)
from pydantic_ai.models import Model

from agentls.models.parts import from_response, to_response
from agentls.models.types import Attachment, Call, Message
from agentls.system.text import whole_characters, whole_json

_FILE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")


class History:
    """For one model. `origin` names it in the replies that it gave."""

    def __init__(self, model: Model, origin: str) -> None:
        self._model = model
        self._origin = origin

    def convert(self, messages: Sequence[Message]) -> list[ModelMessage]:
        converted: list[ModelMessage] = []
        results: list[Message] = []
        for message in messages:
            if message.role == "tool":
                results.append(message)
                continue
            if results:
                converted.append(self._results(results))
                results = []
            converted.append(message.cache.get(self._origin) or self._one(message))
        if results:
            converted.append(self._results(results))
        return _with_unique_ids(converted) if self._model.system == "anthropic" else converted

    def reply(self, response: ModelResponse, *, keep_calls: bool) -> Message:
        parts: list[ModelResponsePart] = []
        calls: dict[str, Call] = {}
        for part in response.parts:
            if isinstance(part, ToolCallPart):
                if not keep_calls:
                    continue
                if part.tool_call_id in calls:
                    part = dataclasses.replace(part, tool_call_id=f"call_{uuid.uuid4().hex}")
                arguments = part.args if isinstance(part.args, str) else part.args_as_json_str()
                calls[part.tool_call_id] = Call(
                    part.tool_call_id, part.tool_name, arguments or "{}"
                )
            parts.append(part)
        text = "".join(part.content for part in parts if isinstance(part, TextPart))
        # Providers refuse reasoning that nothing follows.
        if not (text or calls) or all(map(_is_plain, parts)):
            return Message("assistant", text, calls=tuple(calls.values()))
        dumped = _responses().dump_python(
            dataclasses.replace(response, parts=parts), mode="json", exclude_none=True
        )
        return from_response(dumped, tuple(calls.values()), self._origin)

    def _one(self, message: Message) -> ModelMessage:
        converted: ModelMessage
        if message.role == "user":
            converted = ModelRequest([UserPromptPart(self._content(message))])
        else:
            converted = self._own_response(message) or _plain_response(message)
        message.cache[self._origin] = converted
        return converted

    def _results(self, results: list[Message]) -> ModelMessage:
        """One request for all results of a reply: providers allow nothing between them."""
        key = (self._origin, len(results))
        converted: ModelMessage | None = results[-1].cache.get(key)
        if converted is None:
            converted = ModelRequest([self._result(each) for each in results])
            results[-1].cache[key] = converted
        return converted

    def _result(self, message: Message) -> ToolReturnPart:
        return ToolReturnPart(
            _tool_name(message.tool or ""),
            self._content(message),
            message.call_id or "",
            outcome="failed" if message.is_error else "success",
        )

    def _content(self, message: Message) -> str | list[UserContent]:
        text = whole_characters(message.text)
        if not message.attachments:
            return text if text.strip() else "(empty)"  # Providers refuse blank text.
        files = [self._attachment(attachment) for attachment in message.attachments]
        return [text, *files] if text.strip() else files

    def _attachment(self, attachment: Attachment) -> UserContent:
        """A file that cannot be sent becomes a note: it would fail every later request too."""
        media_type = attachment.media_type.partition(";")[0].strip().lower()
        name = whole_characters(attachment.name or media_type)
        try:
            data = base64.b64decode(attachment.data)
        except ValueError:
            return f"[The attachment {name} is left out: it is not valid base64.]"
        if media_type.startswith("text/") or media_type.endswith(("json", "xml", "yaml")):
            return f"{name}:\n{data.decode('utf-8-sig', 'replace')}"
        if self._reads(media_type):
            return BinaryContent(data, media_type=media_type)
        return f"[The attachment {name} is left out: this model does not read {media_type}.]"

    def _reads(self, media_type: str) -> bool:
        profile = self._model.profile
        if media_type.startswith("image/"):
            able = profile.get("supports_image_input", True)
            listed = profile.get("supported_image_media_types")
        else:
            able = profile.get("supports_document_input", True)
            listed = profile.get("supported_document_media_types")
        return able and media_type in _FILE_TYPES and (listed is None or media_type in listed)

    def _own_response(self, message: Message) -> ModelResponse | None:
        """The reply with its reasoning, which is of use only to the model that wrote it."""
        if not message.native or message.native["origin"] != self._origin:
            return None
        try:
            response = _responses().validate_python(whole_json(to_response(message)))
        except ValueError:
            return None
        for call in response.tool_calls:
            call.tool_name = _tool_name(call.tool_name)
        return response


def _with_unique_ids(messages: list[ModelMessage]) -> list[ModelMessage]:
    """Anthropic refuses call ids that repeat or hold punctuation, as other providers' may."""
    renamed: dict[str, str] = {}
    for position, message in enumerate(messages):
        if isinstance(message, ModelResponse):
            ids = enumerate(call.tool_call_id for call in message.tool_calls)
            renamed = {
                old: f"call_{position}_{n}" for n, old in ids if not old.startswith("toolu_")
            }
        if renamed:
            parts: Any = [
                dataclasses.replace(part, tool_call_id=renamed[part.tool_call_id])
                if isinstance(part, ToolCallPart | ToolReturnPart) and part.tool_call_id in renamed
                else part
                for part in message.parts
            ]
            messages[position] = changed = copy.copy(message)
            changed.parts = parts
    return messages


@cache
def _responses() -> TypeAdapter[ModelResponse]:
    return TypeAdapter(ModelResponse)


def _is_plain(part: ModelResponsePart) -> bool:
    return isinstance(part, TextPart | ToolCallPart) and not part.provider_details


def _tool_name(name: str) -> str:
    """Models invent names that providers refuse to be sent back."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", name[:64]) or "_"


def _plain_response(message: Message) -> ModelResponse:
    text = [TextPart(whole_characters(message.text))] if message.text.strip() else []
    calls = (
        ToolCallPart(_tool_name(call.name), whole_characters(call.arguments), call.id)
        for call in message.calls
    )
    return ModelResponse([*text, *calls])
