"""Writing a whole file."""

import asyncio
from pathlib import Path

from agentls.tools.base import Plan, ToolContext, ToolError
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.review import Review, Wanted, changed_meanwhile, editable_text
from agentls.tools.masked import refuse_marks
from agentls.workspace.edits.change_set import with_text
from agentls.workspace.edits.proposal import reviewable
from agentls.workspace.files import Files
from agentls.workspace.text.diff import unified
from agentls.workspace.text.form import decode, plain
from agentls.workspace.text.merge import merge
from agentls.workspace.views.view import Document


class CreateArgs(FileArgs):
    path: str
    content: str


class CreateFile(FileTool[CreateArgs]):
    name = "create_file"
    description = (
        "Write a whole file, creating its folders. It replaces a file that exists, so view that "
        "first. For a partial change use edit_file."
    )
    kind = "edit"
    args = CreateArgs

    def locate(self, args: CreateArgs, files: Files) -> tuple[Path, ...]:
        return (files.resolve(args.path),)

    def title(self, args: CreateArgs, names: list[str]) -> str:
        return f"Write {names[0]}"

    async def plan(self, args: CreateArgs, context: ToolContext) -> Plan:
        [path] = self.judged(args)
        wanted = await whole_file(context.files, args.path, path, args.content)
        return await Review(context.files, [wanted]).plan()


async def whole_file(files: Files, given: str, path: Path, content: str) -> Wanted:
    """`content`, with what others have changed since the agent last saw the file."""
    name, document = files.show(path), await files.view.read(path)
    old, text, note = document.content, content, ""
    if given.endswith("/") or (old and old.is_folder):
        raise ToolError(f"{name} names a folder. Give the path of a file.")
    await files.view.missing_folders(path)  # Fails now, not after an approval.
    refuse_marks(text, decode(old.data) if old else "")
    if old:
        current, seen = editable_text(name, old), await _known_text(files, document)
        if seen is not None and seen != current:
            text, conflicts = await asyncio.to_thread(merge, seen, current, plain(text))
            if conflicts:
                raise await asyncio.to_thread(changed_meanwhile, name, seen, current)
            theirs = await asyncio.to_thread(unified, name, seen, current)
            note = f"The file had changed since your last view_file. That was kept:\n{theirs}"
    return Wanted(path, old, await asyncio.to_thread(with_text, old, text), plain(content), note)


async def refuse_unseen(files: Files, document: Document) -> None:
    """For a file that is replaced by another, with which nothing can be merged."""
    seen, current = await _known_text(files, document), reviewable(document.content)
    if seen is not None and seen != current:
        raise await asyncio.to_thread(changed_meanwhile, files.show(document.path), seen, current)


async def _known_text(files: Files, document: Document) -> str | None:
    name, seen = files.show(document.path), await files.last_seen(document.path)
    if seen is None and await asyncio.to_thread(files.is_news, document):
        how = "unsaved changes" if document.unsaved else "just been changed"
        raise ToolError(f"Nothing was written: {name} has {how}. View it first.")
    if seen == "" and reviewable(document.content):
        raise ToolError(f"Nothing was written: {name} may have changed. View it first.")
    return seen
