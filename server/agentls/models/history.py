"""Converts between our messages and pydantic-ai's."""

import base64
import copy
import dataclasses
import itertools
import re
import uuid
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    BinaryContent,
    ModelMessage,
    ModelRequest,
    ModelResponse,
    ModelResponsePart,
    NativeToolCallPart,
    TextPart,
    ThinkingPart,
    ToolCallPart,
    ToolReturnPart,
    UserContent,
    UserPromptPart,
)
from pydantic_ai.models import Model

from agentls.models.known import Dialect
from agentls.models.parts import GAP_MARK, from_response, to_response
from agentls.models.types import Attachment, Call, Message, Part, Text
from agentls.models.wire.paragraphs import Paragraphs
from agentls.system.text import whole_characters, whole_json

_FILE_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf")
_MISTRAL = re.compile(r"(mis|mix|minis|codes|devs|magis|pix|vox)tral", re.I)
_STRICT_IDS = ("anthropic", "bedrock")
_BRIDGE = Message("assistant", "OK.")


class History:
    """For one model. `origin` names it in the replies that it gave."""

    def __init__(self, model: Model, origin: str, dialect: Dialect) -> None:
        self.bridges = dialect == "chat" and bool(_MISTRAL.search(origin))
        """The model refuses a user's message straight after a tool's result."""
        self._model = model
        self._dialect = dialect
        self._origin = origin

    def convert(self, messages: Sequence[Message]) -> list[ModelMessage]:
        converted: list[ModelMessage] = []
        results: list[Message] = []
        for message in _bridged(messages) if self.bridges else messages:
            if message.role == "tool":
                results.append(message)
                continue
            if results:
                converted.append(self._results(results))
                results = []
            converted.append(message.cache.get(self._origin) or self._one(message))
        if results:
            converted.append(self._results(results))
        return _with_unique_ids(converted) if self._dialect in _STRICT_IDS else converted

    def forget_reasoning(self, messages: Sequence[Message]) -> bool:
        """Send these replies without their reasoning from now on. False if none had any."""
        own = [m for m in messages if m.native and m.native["origin"] == self._origin]
        own = [message for message in own if not message.cache.get((self._origin, "plain"))]
        for message in own:
            message.cache[self._origin] = _plain_response(message)
            message.cache[self._origin, "plain"] = True
        return bool(own)

    def paragraphs(self) -> Paragraphs:
        return Paragraphs(splits_anywhere=self._dialect == "google")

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
        gaps, paragraphs = [], self.paragraphs()
        for part in parts:
            paragraphs.start(part)
            gaps.append(paragraphs.gap_before(part.content) if isinstance(part, TextPart) else "")
        pieces = zip(gaps, parts, strict=True)
        text = "".join(gap + part.content for gap, part in pieces if isinstance(part, TextPart))
        # Providers refuse reasoning that nothing follows.
        if not (text or calls) or all(map(_is_plain, parts)):
            return Message("assistant", text, calls=tuple(calls.values()))
        dumped = _responses().dump_python(
            dataclasses.replace(response, parts=parts), mode="json", exclude_none=True
        )
        message = from_response(dumped, tuple(calls.values()), self._origin)
        spaced: list[Part] = []
        for gap, each in zip(gaps, message.parts, strict=True):
            spaced += [Text(gap, native=GAP_MARK), each] if gap else [each]
        return dataclasses.replace(message, parts=tuple(spaced))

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
        failed = message.is_error
        if failed and self._dialect in ("chat", "responses"):
            # These have no mark for a failure, and pydantic-ai would wrap the text in JSON.
            message, failed = message.with_text(f"Error: {message.text or '(empty)'}"), False
        return ToolReturnPart(
            _tool_name(message.tool or ""),
            self._content(message),
            message.call_id or "",
            outcome="failed" if failed else "success",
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
        if self._dialect not in ("chat", "google"):
            response.parts = _without_loose_end(list(response.parts))
        return response


def _without_loose_end(parts: list[ModelResponsePart]) -> list[ModelResponsePart]:
    """Providers refuse a reply that ends in reasoning or blank text, as a cut-off one may."""
    # A provider's own call may wait for the results of ours. With none of ours, it never ends.
    waits = any(isinstance(part, ToolCallPart) for part in parts)
    while parts and (
        isinstance(last := parts[-1], ThinkingPart)
        or (isinstance(last, NativeToolCallPart) and not waits)
        or (isinstance(last, TextPart) and not last.content.strip())
    ):
        parts.pop()
    return parts


def _bridged(messages: Sequence[Message]) -> Iterator[Message]:
    """With a word of the assistant's between results and the user, who also brings their files."""
    for are_results, group in itertools.groupby(enumerate(messages), lambda m: m[1].role == "tool"):
        places, run = zip(*group, strict=True)
        if not are_results:
            yield from run
            continue
        files = [file for result in run for file in result.attachments]
        for result in run:
            yield dataclasses.replace(result, parts=(Text(result.text),)) if files else result
        following = messages[places[-1] + 1 : places[-1] + 2]
        if files or any(m.role == "user" or not (m.text.strip() or m.calls) for m in following):
            yield _BRIDGE
        if files:
            yield Message("user", "The files of those results:", files)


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
