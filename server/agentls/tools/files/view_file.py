"""Reading a page of a file, a notebook, an image or a PDF."""

import asyncio
from pathlib import Path

from pydantic import Field

from agentls.tools.base import ToolContext, ToolError, ToolResult
from agentls.tools.files import media
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.paging import PAGE_CHARS, page
from agentls.tools.shell.screen import rendered
from agentls.workspace.disk import large
from agentls.workspace.disk.disk import Content, TooLarge
from agentls.workspace.files import Files
from agentls.workspace.text.form import decode
from agentls.workspace.text.notebook import Notebook
from agentls.workspace.text.window import window

MAX_LINE_CHARS = 2000
MAX_LONE_LINE_CHARS = PAGE_CHARS - 1000
MAX_WHOLE_BYTES = 64 * 2**20
"""Of an image, a PDF or a notebook, and of one line."""
MAX_TEXT_BYTES = 2**31


class ViewArgs(FileArgs):
    path: str
    offset: int = Field(
        default=1, description="First line, or page of a PDF. Negative: from the end"
    )
    limit: int | None = Field(default=None, description="How many. 1 also draws a PDF's page")
    column: int = Field(default=1, description="First character, for lines that were cut")


class ViewFile(FileTool[ViewArgs]):
    name = "view_file"
    description = (
        "Read a text file with line numbers, a notebook, a PDF or an image. Shows up to 1,990 "
        "lines, with the user's unsaved changes. Read several files in one reply."
    )
    kind = "read"
    args = ViewArgs

    def locate(self, args: ViewArgs, files: Files) -> tuple[Path, ...]:
        return (files.locate(args.path),)

    def title(self, args: ViewArgs, names: list[str]) -> str:
        return f"Read {names[0]}"

    async def run(self, args: ViewArgs, context: ToolContext) -> ToolResult:
        [path] = self.judged(args)
        files = context.files
        name = files.show(path)
        try:
            _, content = await files.read(path, context.policy.hidden("find_file"))
        except TooLarge:
            found = await asyncio.to_thread(_read_large, name, path, args)
            if isinstance(found, str):
                return _told(found, path, context)
            content = found
        if (kind := media.media_type(content.data)) == media.PDF:
            return await media.show_pdf(name, content.data, args.offset, args.limit)
        if kind:
            return await media.show_image(name, kind, content.data)
        text = files.as_text(path, content)
        cells = await asyncio.to_thread(_cells, name, text) if path.suffix == ".ipynb" else None
        lines = (cells or text).removesuffix("\n").split("\n")
        if not text:
            files.note_seen(path, text)
            return ToolResult("(empty file)")

        def line(index: int) -> str:
            return f"{index + 1}\t" * (not cells) + _part(lines[index], index, args)

        result, shown = page(len(lines), line, args.offset, args.limit, "lines")
        await files.note_shown(path, text, range(len(text)) if cells else shown)
        return _told(result, path, context)


def _told(text: str, path: Path, context: ToolContext) -> ToolResult:
    # Only a person's yes, or a rule of theirs for secret files, lets such a call run.
    if context.policy.standing_preset != "allow_all" and context.files.is_secret(path):
        context.mask.disclose(text)
    return ToolResult(text)


def _cells(name: str, text: str) -> str | None:
    notebook = Notebook.of(name, text)
    return notebook.shown(rendered) if notebook else None


def _part(line: str, index: int, args: ViewArgs) -> str:
    start = max(0, args.column - 1)
    end = start + (MAX_LONE_LINE_CHARS if args.limit == 1 else MAX_LINE_CHARS)
    if start or end < len(line):
        start, end = window(line, start, end)
    way = f"offset={index + 1}, limit=1, column={end + 1}"
    return line[start:end] + (f" [… {len(line) - end:,} more: {way}]" if len(line) > end else "")


def _read_large(name: str, path: Path, args: ViewArgs) -> Content | str:
    """All of a file that can only be read whole, or else the page."""
    with large.opened(path) as file:
        start, size = file.read(8192), file.seek(0, 2)
        whole = media.media_type(start) or path.suffix == ".ipynb"
        if size > (limit := MAX_WHOLE_BYTES if whole else MAX_TEXT_BYTES):
            raise ToolError(f"{name} is too large: {size:,} bytes, and the limit is {limit:,}.")
        if whole:
            file.seek(0)
            return Content(file.read(limit))
        if b"\0" in start:
            raise ToolError(f"{name} is too large to read ({size:,} bytes), and not plain text.")
        following = -1

        def line(index: int) -> str:
            nonlocal following
            if index != following:
                large.seek_line(file, index)
            following = index + 1
            text = decode(large.read_line(file, MAX_WHOLE_BYTES))
            return f"{index + 1}\t{_part(text, index, args)}"

        return page(large.count_lines(file), line, args.offset, args.limit, "lines").text
