"""Replacing passages of a file."""

from functools import partial
from pathlib import Path

from pydantic import Field

from agentls.tools.base import Args, Plan, ToolContext, ToolError
from agentls.tools.files.editing import Reading, edited
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.review import Review, Wanted
from agentls.workspace.disk.paths import FileError
from agentls.workspace.files import Files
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
    edits: list[Edit] = Field(
        default=[], description="Several, applied in order: all land or none", max_length=MAX_EDITS
    )


class EditFile(FileTool[EditArgs]):
    name = "edit_file"
    description = (
        "Replace `old` by `new` in a text file or a notebook's cells. `old` must match exactly, "
        "with its whitespace and without line numbers, and only once: include nearby lines if "
        "needed. For several changes to one file, give `edits` instead."
    )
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
        edits = _edits_of(args)
        quoted = "\n".join(text for edit in edits for text in (edit.old, edit.new))
        change = partial(_replaced, files.show(path), edits)
        new = await edited(context, path, content, quoted, change)
        return await Review(files, [Wanted(path, content, new)]).plan()


def _edits_of(args: EditArgs) -> list[Edit]:
    if args.edits and not args.old and not args.new:
        return args.edits
    if args.old is None or args.new is None:
        raise ToolError("Give both `old` and `new`, or a list of them in `edits`.")
    return [Edit(old=args.old, new=args.new, all=args.all), *args.edits]


def _replaced(name: str, edits: list[Edit], text: str, reading: Reading) -> str:
    for number, edit in enumerate(edits, 1):
        try:
            text = replace(text, reading(edit.old), reading(edit.new), everywhere=edit.all)
        except FileError as error:
            which = (
                f"Edit {number} of {len(edits)} failed, so none was made"
                if edits[1:]
                else "Not edited"
            )
            raise ToolError(f"{which}: in {name}, {error}") from None
    return text
