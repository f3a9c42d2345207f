"""Reading a page of a file, or an image."""

import base64
from pathlib import Path

from pydantic import Field

from agentls.models.types import Attachment
from agentls.tools.base import ToolContext, ToolError, ToolResult
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.paging import page
from agentls.workspace.files import Files

MAX_LINE_CHARS = 2000
MAX_IMAGE_BYTES = 3_750_000
"""Providers take 5 MB, in Base64."""
_IMAGE_TYPES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
}


class ViewArgs(FileArgs):
    path: str
    offset: int = Field(default=1, description="First line")
    limit: int | None = None


class ViewFile(FileTool[ViewArgs]):
    name = "view_file"
    description = "Read a text file, with line numbers, or an image."
    kind = "read"
    args = ViewArgs

    def locate(self, args: ViewArgs, files: Files) -> tuple[Path, ...]:
        return (files.resolve(args.path),)

    def title(self, args: ViewArgs, names: list[str]) -> str:
        return f"Read {names[0]}"

    async def run(self, args: ViewArgs, context: ToolContext) -> ToolResult:
        [path] = self.judged(args)
        files = context.files
        _, content = await files.read(path, context.policy.hidden("find_file"))
        if media_type := _image_type(content.data):
            return _image(files.show(path), media_type, content.data)
        text = files.as_text(path, content)
        lines = text.split("\n")
        if lines[-1] == "":
            lines.pop()
        if not lines:
            files.note_seen(path, text)
            return ToolResult("(empty file)")

        def numbered(index: int) -> str:
            line = lines[index]
            cut = f" [… {len(line) - MAX_LINE_CHARS:,} more]" if len(line) > MAX_LINE_CHARS else ""
            return f"{index + 1}\t{line[:MAX_LINE_CHARS]}{cut}"

        result, shown = page(len(lines), numbered, args.offset, args.limit, "lines")
        await files.note_shown(path, text, shown)
        # Only a person's yes, or a rule of theirs for secret files, lets such a call run.
        if context.policy.preset != "allow_all" and files.is_secret(path):
            context.mask.disclose(result)
        return ToolResult(result)


def _image_type(data: bytes) -> str | None:
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return next((kind for start, kind in _IMAGE_TYPES.items() if data.startswith(start)), None)


def _image(name: str, media_type: str, data: bytes) -> ToolResult:
    if len(data) > MAX_IMAGE_BYTES:
        raise ToolError(
            f"{name} is too large to show: {len(data):,} bytes, and the limit for images is "
            f"{MAX_IMAGE_BYTES:,}. Scale a copy down with a command."
        )
    attachment = Attachment(media_type, base64.b64encode(data).decode(), name)
    return ToolResult(f"{name} is an image ({media_type}), attached.", attachments=(attachment,))
