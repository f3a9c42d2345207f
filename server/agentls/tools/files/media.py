"""Images and PDFs, as `view_file` shows them."""

import asyncio
import base64
import json
import sys
from asyncio.subprocess import DEVNULL, PIPE

from agentls.models.types import Attachment
from agentls.tools.base import ToolError, ToolResult
from agentls.tools.files import convert
from agentls.tools.files.paging import PAGE_CHARS
from agentls_protocol.wire import Json

CONVERT_SECONDS = 60
PDF_PAGES = 50
PDF = "application/pdf"
_TYPES = {
    b"\x89PNG\r\n\x1a\n": "image/png",
    b"\xff\xd8\xff": "image/jpeg",
    b"GIF87a": "image/gif",
    b"GIF89a": "image/gif",
    b"%PDF-": PDF,
}


def media_type(data: bytes) -> str | None:
    if data[:4] == b"RIFF" and data[8:12] == b"WEBP":
        return "image/webp"
    return next((kind for start, kind in _TYPES.items() if data.startswith(start)), None)


async def show_image(name: str, kind: str, data: bytes) -> ToolResult:
    if scaled := await _convert(name, data, "image"):
        how = "Scaled from {}x{} to {}x{}.".format(*scaled["was"], *scaled["size"])
        attachment = Attachment(scaled["type"], scaled["data"], name)
        return ToolResult(f"{name} is an image, attached. {how}", attachments=(attachment,))
    attachment = Attachment(kind, base64.b64encode(data).decode(), name)
    return ToolResult(f"{name} is an image ({kind}), attached.", attachments=(attachment,))


async def recode_image(name: str, data: bytes, wanted: str) -> bytes:
    return base64.b64decode((await _convert(name, data, "recode", wanted))["data"])


async def show_pdf(name: str, data: bytes, offset: int, limit: int | None) -> ToolResult:
    count = min(limit, PDF_PAGES) if limit and limit > 0 else PDF_PAGES
    found = await _convert(name, data, "pdf", offset, count, PAGE_CHARS)
    pages, total = found["pages"], found["total"]
    if not pages:
        raise ToolError(f"offset is {offset}, but there are only {total} pages.")
    lines = [
        f"--- page {page['number']} of {total} ---\n{page['text'] or '(no text; attached)'}"
        for page in pages
    ]
    if (last := pages[-1]["number"]) < total:
        lines.append(f"[For more, set offset={last + 1}.]")
    drawn = tuple(
        Attachment(page["type"], page["data"], f"{name}, page {page['number']}")
        for page in pages
        if "data" in page
    )
    return ToolResult("\n".join(lines), attachments=drawn)


async def _convert(name: str, data: bytes, *arguments: object) -> Json:
    argv = [sys.executable, "-P", convert.__file__, *map(str, arguments)]
    process = await asyncio.create_subprocess_exec(*argv, stdin=PIPE, stdout=PIPE, stderr=DEVNULL)
    try:
        output, _ = await asyncio.wait_for(process.communicate(data), CONVERT_SECONDS)
    except TimeoutError:
        raise ToolError(f"{name} could not be read in {CONVERT_SECONDS} seconds.") from None
    finally:
        if process.returncode is None:
            process.kill()
            await process.wait()
    result: Json = {"error": "it is damaged"} if process.returncode else json.loads(output)
    if "error" in result:
        raise ToolError(f"{name} cannot be read: {result['error'].rstrip('.')}.")
    return result
