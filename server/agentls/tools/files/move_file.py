"""Moving or renaming a file, a link or a folder."""

import asyncio
from functools import partial
from pathlib import Path

from pydantic import Field

from agentls.tools.base import Plan, ToolContext, ToolError, ToolResult
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.folders import below, contents
from agentls.tools.files.review import accept_whole
from agentls.workspace.disk.disk import Content, exactly
from agentls.workspace.edits.together import Together, remove_folder, unless_taken
from agentls.workspace.files import Files
from agentls_protocol.approvals import Answer
from agentls_protocol.changes import FileChange, Hunk

_RENAME = "diff --git a/{0} b/{1}\nrename from {0}\nrename to {1}\n"


class MoveArgs(FileArgs):
    path: str
    to: str = Field(description="The new path, or with a last / the folder to move into")


class MoveFile(FileTool[MoveArgs]):
    name = "move_file"
    description = "Move or rename a file or a folder. Never overwrites."
    kind = "edit"
    args = MoveArgs

    def locate(self, args: MoveArgs, files: Files) -> tuple[Path, ...]:
        source = files.resolve(args.path, follow=False)
        target = args.to + source.name if args.to.endswith("/") else args.to
        return source, files.resolve(target, follow=False)

    def title(self, args: MoveArgs, names: list[str]) -> str:
        return f"Move {names[0]} to {names[1]}"

    async def inside(self, paths: tuple[Path, ...], context: ToolContext) -> list[Path]:
        """Each entry, followed by its new place."""
        source, target = paths
        found = await below(source, context)
        return [one for path in found for one in (path, target / path.relative_to(source))]

    async def plan(self, args: MoveArgs, context: ToolContext) -> Plan:
        files = context.files
        source, target, *inside = self.judged(args)
        old, new = files.show(source), files.show(target)
        if source in files.roots:
            raise ToolError("A root of the workspace cannot be moved.")
        if not (found := await contents(files, [source, *inside[::2]])):
            raise await files.missing(source, context.policy.hidden("find_file"))
        if source in target.parents:
            raise ToolError(f"{old} cannot be moved into itself.")
        if taken := (await files.view.read(target)).content:
            fix = (
                f"To move into it, use {new}/{source.name}."
                if taken.is_folder
                else "Delete it first."
            )
            raise ToolError(f"{new} already exists. {fix}")
        moved = [path for path, content in found.items() if not content.is_folder]
        what = f"the folder, with {len(moved):,} files," if found[source].is_folder else "it"
        change = FileChange(
            path=old,
            uri=source.as_uri(),
            kind="move",
            new_path=new,
            hunks=[Hunk(id=0, old_start=1, old_text="", new_start=1, new_text="")],
            note=f"Moves {what} to {new}",
            opaque=True,
        )
        diff = "".join(
            _RENAME.format(files.show(path), files.show(target / path.relative_to(source)))
            for path in moved or [source]
        )
        return Plan(partial(_move, files, source, target, found, diff), [change], diff)


async def _move(
    files: Files, source: Path, target: Path, found: dict[Path, Content], diff: str, answer: Answer
) -> ToolResult:
    accept_whole(answer, files.show(source))
    together = Together(files.writer)

    async def steps() -> None:
        for path, content in found.items():
            to = target / path.relative_to(source)
            if content.is_folder:
                folder = await asyncio.to_thread(exactly, path, content)
                await together.change(to, partial(unless_taken, folder))
            else:
                await together.move(path, to)
                if (seen := await files.last_seen(path)) is not None:
                    files.note_seen(to, seen)
        for path in reversed(found):
            if found[path].is_folder:
                await together.change(path, remove_folder)

    await together.run(steps)
    return ToolResult(f"Moved {files.show(source)} to {files.show(target)}.", diff=diff)
