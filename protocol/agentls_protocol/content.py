"""What a prompt is made of."""

import re
from typing import Annotated, Literal

from pydantic import Field

from agentls_protocol.editor import EditorDiagnostic
from agentls_protocol.wire import Params


class TextBlock(Params):
    type: Literal["text"] = "text"
    text: str


class FileBlock(Params):
    """A file or a selection, read from the live buffer under the agent's policy."""

    type: Literal["file"] = "file"
    uri: str
    start_line: int | None = Field(default=None, ge=1)
    end_line: int | None = Field(default=None, ge=1)
    """Lines count from 1, and the last one is included."""
    text: str | None = None
    """The text itself, when the client has it. The file is then not read."""


class ImageBlock(Params):
    type: Literal["image"] = "image"
    media_type: str
    data: str
    """Base64."""
    name: str | None = None


class DocumentBlock(Params):
    """A PDF or a text document."""

    type: Literal["document"] = "document"
    media_type: str
    data: str
    """Base64."""
    name: str | None = None


class UrlBlock(Params):
    """A page, image or document that the daemon fetches when the prompt is sent."""

    type: Literal["url"] = "url"
    url: str


class DiagnosticsBlock(Params):
    type: Literal["diagnostics"] = "diagnostics"
    uri: str
    diagnostics: list[EditorDiagnostic] = Field(max_length=1000)


class CursorBlock(Params):
    """Where the user is. The model gets the place, not the text; clients show no attachment."""

    type: Literal["cursor"] = "cursor"
    uri: str
    line: int = Field(ge=1, le=10**9)
    column: int = Field(default=1, ge=1, le=10**9)


Block = Annotated[
    TextBlock | FileBlock | ImageBlock | DocumentBlock | UrlBlock | DiagnosticsBlock | CursorBlock,
    Field(discriminator="type"),
]
Content = str | Annotated[list[Block], Field(max_length=100)]

RESOURCE_MENTION = re.compile(r"(?<!\S)@([^\s:]{1,100}):([A-Za-z][\w+.-]{0,50}:\S{1,2000})")
"""`@server:uri`, which in a message is the user's yes to reading that MCP resource."""


def inert(text: str) -> str:
    """Text of others, such as a log or a diff, with a backslash before each resource it names."""
    return RESOURCE_MENTION.sub(r"\\\g<0>", text)
