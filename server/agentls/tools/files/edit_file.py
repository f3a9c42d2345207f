"""Replacing passages of a file."""

import asyncio
from pathlib import Path

from pydantic import Field

from agentls.masking.marks import MARK
from agentls.masking.mask import Mask
from agentls.tools.base import Args, Plan, ToolContext, ToolError
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.review import Review, editable_text
from agentls.tools.masked import restore
from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.change_set import with_text
from agentls.workspace.files import Files
from agentls.workspace.text.form import decode
from agentls.workspace.text.replace import replace

MAX_EDITS = 200


class Edit(Args):
    old: str
    new: str
    all: bool = False


class EditArgs(FileArgs):
    path: str
    old: str | None = None
    new: str | None = None
    all: bool = Field(default=False, description="Replace every match")
    edits: list[Edit] = Field(default=[], description="Several, in order", max_length=MAX_EDITS)


class EditFile(FileTool[EditArgs]):
    name = "edit_file"
    description = "Replace `old`, which must match the file exactly and once, by `new`."
    kind = "edit"
    args = EditArgs

    def locate(self, args: EditArgs, files: Files) -> tuple[Path, ...]:
        _edits_of(args)
        return (files.resolve(args.path),)

    def title(self, args: EditArgs, names: list[str]) -> str:
        return f"Edit {names[0]}"

    async def plan(self, args: EditArgs, context: ToolContext) -> Plan:
        files = context.files
        [path] = self.judged(args)
        _, content = await files.read(path, context.policy.hidden("find_file"))
        edits = await _unmasked(_edits_of(args), content, context.mask)
        try:
            new = await asyncio.to_thread(_edited, files.show(path), content, edits)
        except ToolError:
            # A rule asks before this file is viewed, and the error would quote it.
            if (unquotable := context.policy.hidden("search_dir")) and unquotable(path):
                raise ToolError(f"The edit does not fit {files.show(path)}. View it.") from None
            raise
        return await Review(files, path, content, new).plan()


def _edits_of(args: EditArgs) -> list[Edit]:
    if args.edits and not args.old and not args.new:
        return args.edits
    if args.old is None or args.new is None:
        raise ToolError("Give both `old` and `new`, or a list of them in `edits`.")
    return [Edit(old=args.old, new=args.new, all=args.all), *args.edits]


async def _unmasked(edits: list[Edit], content: Content, mask: Mask) -> list[Edit]:
    """Each mask becomes the secret again, if this file holds that: none travels to another."""
    quoted = "\n".join(text for edit in edits for text in (edit.old, edit.new))
    if not MARK.search(quoted):
        return edits
    originals = await mask.originals(quoted, await asyncio.to_thread(decode, content.data))
    return [
        Edit(old=restore(edit.old, originals), new=restore(edit.new, originals), all=edit.all)
        for edit in edits
    ]


def _edited(name: str, content: Content, edits: list[Edit]) -> Content:
    text = editable_text(name, content)
    for number, edit in enumerate(edits, 1):
        try:
            text = replace(text, edit.old, edit.new, everywhere=edit.all)
        except FileError as error:
            which = (
                f"Edit {number} of {len(edits)} failed, so none was made"
                if edits[1:]
                else "Not edited"
            )
            raise ToolError(f"{which}: in {name}, {error}") from None
    return with_text(content, text)
