"""Moving or renaming a file or a link."""

from functools import partial
from pathlib import Path

from agentls.policy.access import Access
from agentls.tools.base import Args, Plan, ToolContext, ToolError, ToolResult, TypedTool
from agentls.tools.review import accept_whole
from agentls.workspace.files import Files
from agentls.workspace.live import refuse_if_typed_in
from agentls_protocol.approvals import Answer
from agentls_protocol.changes import FileChange, Hunk


class MoveArgs(Args):
    path: str
    to: str


class MoveFile(TypedTool[MoveArgs]):
    name = "move_file"
    description = "Move or rename a file."
    kind = "edit"
    args = MoveArgs

    async def access(self, args: MoveArgs, context: ToolContext) -> Access:
        paths = _paths(args, context.files)
        title = "Move {} to {}".format(*map(context.files.show, paths))
        return Access(self.name, self.kind, title, writes=paths)

    async def plan(self, args: MoveArgs, context: ToolContext) -> Plan:
        files = context.files
        source, target = _paths(args, files)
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
        change = FileChange(path=old, uri=source.as_uri(), kind="move", new_path=new, hunks=[whole])
        diff = f"diff --git a/{old} b/{new}\nrename from {old}\nrename to {new}\n"
        return Plan(partial(_move, files, source, target, diff), [change], diff)


def _paths(args: MoveArgs, files: Files) -> tuple[Path, Path]:
    source = files.resolve(args.path, follow=False)
    into_folder = args.to.endswith("/")
    return source, files.resolve(args.to + source.name if into_folder else args.to, follow=False)


async def _move(files: Files, source: Path, target: Path, diff: str, answer: Answer) -> ToolResult:
    accept_whole(answer, files.show(source))
    await files.writer.move(source, target)
    if (seen := await files.last_seen(source)) is not None:
        files.note_seen(target, seen)
    return ToolResult(f"Moved {files.show(source)} to {files.show(target)}.", diff=diff)
