"""Moving or renaming a file or a link."""

from functools import partial
from pathlib import Path

from agentls.tools.base import Plan, ToolContext, ToolError, ToolResult
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.review import accept_whole
from agentls.workspace.files import Files
from agentls.workspace.views.live import refuse_if_typed_in
from agentls_protocol.approvals import Answer
from agentls_protocol.changes import FileChange, Hunk


class MoveArgs(FileArgs):
    path: str
    to: str


class MoveFile(FileTool[MoveArgs]):
    name = "move_file"
    description = "Move or rename a file."
    kind = "edit"
    args = MoveArgs

    def locate(self, args: MoveArgs, files: Files) -> tuple[Path, ...]:
        source = files.resolve(args.path, follow=False)
        target = args.to + source.name if args.to.endswith("/") else args.to
        return source, files.resolve(target, follow=False)

    def title(self, args: MoveArgs, names: list[str]) -> str:
        return f"Move {names[0]} to {names[1]}"

    async def plan(self, args: MoveArgs, context: ToolContext) -> Plan:
        files = context.files
        source, target = self.judged(args)
        old, new = files.show(source), files.show(target)
        document = await files.view.read(source)
        if document.content is None:
            raise await files.missing(source, context.policy.hidden("find_file"))
        if document.content.is_folder:
            raise ToolError(f"{old} is a folder. Move its files one by one, or use a command.")
        refuse_if_typed_in(document)
        if taken := (await files.view.read(target)).content:
            fix = (
                f"To move into it, use {new}/{source.name}."
                if taken.is_folder
                else "Delete it first."
            )
            raise ToolError(f"{new} already exists. {fix}")
        whole = Hunk(id=0, old_start=1, old_text="", new_start=1, new_text="")
        change = FileChange(
            path=old,
            uri=source.as_uri(),
            kind="move",
            new_path=new,
            hunks=[whole],
            note=f"Moves it to {new}",
            opaque=True,
        )
        diff = f"diff --git a/{old} b/{new}\nrename from {old}\nrename to {new}\n"
        return Plan(partial(_move, files, source, target, diff), [change], diff)


async def _move(files: Files, source: Path, target: Path, diff: str, answer: Answer) -> ToolResult:
    accept_whole(answer, files.show(source))
    await files.writer.move(source, target)
    if (seen := await files.last_seen(source)) is not None:
        files.note_seen(target, seen)
    return ToolResult(f"Moved {files.show(source)} to {files.show(target)}.", diff=diff)
