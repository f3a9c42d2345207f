"""What a server says, in the forms that models take."""

import base64
import json
from typing import NamedTuple

from agentls.models.types import Attachment
from agentls.tools.base import ToolError, ToolResult
from agentls.tools.web.fetch import ATTACHABLE, MAX_ATTACHMENT_BYTES
from agentls.workspace.text.form import exact_text
from agentls_protocol.wire import Json

MAX_DESCRIPTION_CHARS = 4000
MAX_ATTACHMENTS = 8


class SessionLost(ToolError):
    """The server had forgotten the session, and so did not act on the request."""


class NeedsLogin(ToolError):
    def __init__(self, message: str, challenge: object = None) -> None:
        super().__init__(message)
        self.challenge = challenge
        """What the server asked for, as the SDK read it."""


class Listed(NamedTuple):
    name: str
    description: str
    parameters: Json
    size: int
    """Roughly what it adds to a model request, in characters."""


def listed_tool(name: str, description: str | None, schema: Json) -> Listed:
    description = (description or "").strip()[:MAX_DESCRIPTION_CHARS]
    # Some providers reject a request if any of its tools lacks these two keys.
    parameters = {"type": "object", "properties": {}} | schema
    return Listed(name, description, parameters, len(description) + len(json.dumps(parameters)))


def tool_result(result: Json) -> ToolResult:
    texts: list[str] = []
    attachments: list[Attachment] = []
    for block in result.get("content", []):
        item = block.get("resource", block)
        media_type = item.get("mimeType", "").lower()
        data = item.get("data") or item.get("blob")
        if "text" in item:
            texts.append(f"[{item['uri']}]\n{item['text']}" if "uri" in item else item["text"])
        elif data is None:
            about = " ".join(filter(None, map(item.get, ("uri", "name", "description"))))
            texts.append(f"[Resource: {about}]")
        elif media_type not in ATTACHABLE:
            texts.append(f"[Left out: content of the type {media_type or 'unknown'}.]")
        elif len(data) * 3 // 4 > MAX_ATTACHMENT_BYTES or len(attachments) == MAX_ATTACHMENTS:
            limit = f"{MAX_ATTACHMENTS} attachments of {MAX_ATTACHMENT_BYTES >> 20} MiB"
            texts.append(f"[Left out: {media_type}. A result has at most {limit}.]")
        elif not _is_base64(data):
            texts.append(f"[Left out: {media_type} that is not valid Base64.]")
        else:
            attachments.append(Attachment(media_type, data))
            texts.append(f"[Attached: {media_type}]")
    # A server should repeat structured content as text, but some only say a word about it.
    structured = result.get("structuredContent")
    if structured is not None and not any(_repeats(text, structured) for text in texts):
        texts.append(json.dumps(structured, ensure_ascii=False))
    text = "\n".join(texts) or "The tool gave no output."
    return ToolResult(text, bool(result.get("isError")), attachments=tuple(attachments))


def resource_result(result: Json) -> ToolResult:
    return tool_result({"content": [{"resource": _readable(one)} for one in result["contents"]]})


def prompt_result(result: Json) -> ToolResult:
    """All its messages become one of the user's, so an example of a reply is marked as such."""
    blocks: list[Json] = []
    for message in result["messages"]:
        blocks += [{"text": "[The assistant:]"}] * (message["role"] == "assistant")
        content = message["content"]
        is_resource = "resource" in content
        blocks.append({"resource": _readable(content["resource"])} if is_resource else content)
    if not blocks:
        raise ToolError("the prompt is empty")
    return tool_result({"content": blocks})


def _readable(resource: Json) -> Json:
    """Servers send text as a blob too."""
    blob = resource.get("blob")
    if blob and resource.get("mimeType", "").lower() not in ATTACHABLE and _is_base64(blob):
        text = exact_text(base64.b64decode(blob))
        return resource if text is None else resource | {"text": text}
    return resource


def _is_base64(data: str) -> bool:
    try:
        return bool(base64.b64decode(data, validate=True))
    except ValueError:
        return False


def _repeats(text: str, structured: object) -> bool:
    wrapped = list(structured.values()) if isinstance(structured, dict) else []
    if wrapped == [text]:
        return True
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return False
    return bool(value == structured or wrapped == [value])
