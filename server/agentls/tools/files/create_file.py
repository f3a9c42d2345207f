"""Writing a whole file."""

import asyncio
from pathlib import Path

from agentls.tools.base import Plan, ToolContext, ToolError
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.review import Review, changed_meanwhile, editable_text
from agentls.tools.masked import refuse_marks
from agentls.workspace.edits.change_set import with_text
from agentls.workspace.files import Files
from agentls.workspace.text.diff import unified
from agentls.workspace.text.form import decode, plain
from agentls.workspace.text.merge import merge


class CreateArgs(FileArgs):
    path: str
    content: str


class CreateFile(FileTool[CreateArgs]):
    name = "create_file"
    description = "Write a whole file, creating its folders. For a partial change use edit_file."
    kind = "edit"
    args = CreateArgs

    def locate(self, args: CreateArgs, files: Files) -> tuple[Path, ...]:
        return (files.resolve(args.path),)

    def title(self, args: CreateArgs, names: list[str]) -> str:
        return f"Write {names[0]}"

    async def plan(self, args: CreateArgs, context: ToolContext) -> Plan:
        files = context.files
        [path] = self.judged(args)
        name, document = files.show(path), await files.view.read(path)
        old, text, notes = document.content, args.content, []
        if args.path.endswith("/") or (old and old.is_folder):
            raise ToolError(f"{name} names a folder. Give the path of a file.")
        await files.view.missing_folders(path)  # Fails now, not after an approval.
        refuse_marks(text, decode(old.data) if old else "")
        if old:
            current, seen = editable_text(name, old), await files.last_seen(path)
            if seen is None and await asyncio.to_thread(files.is_news, document):
                how = "unsaved changes" if document.unsaved else "just been changed"
                raise ToolError(f"Nothing was written: {name} has {how}. View it first.")
            if seen == "" and current:
                raise ToolError(f"Nothing was written: {name} may have changed. View it first.")
            if seen is not None and seen != current:
                text, conflicts = await asyncio.to_thread(merge, seen, current, plain(text))
                if conflicts:
                    raise await asyncio.to_thread(changed_meanwhile, name, seen, current)
                theirs = await asyncio.to_thread(unified, name, seen, current)
                notes.append(
                    f"The file had changed since your last view_file. That was kept:\n{theirs}"
                )
        review = Review(files, path, old, await asyncio.to_thread(with_text, old, text))
        review.notes, review.whole = notes, plain(args.content)
        return await review.plan()
