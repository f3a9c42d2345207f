"""Listing one folder."""

import asyncio
from pathlib import Path

from pydantic import Field

from agentls.tools.base import ToolContext, ToolError, ToolResult
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.paging import page
from agentls.workspace.disk.ignore import Ignores
from agentls.workspace.disk.listing import entries
from agentls.workspace.disk.paths import printable, relative
from agentls.workspace.files import Files
from agentls.workspace.search.scope import Scope

PAGE_ENTRIES = 500
_MARKS = {"file": "", "folder": "/", "link": "@"}


class ListArgs(FileArgs):
    path: str = "."
    offset: int = Field(default=1, description="First entry")


class ListDir(FileTool[ListArgs]):
    name = "list_dir"
    description = "List one folder. / marks a folder and @ a link."
    kind = "read"
    args = ListArgs

    def locate(self, args: ListArgs, files: Files) -> tuple[Path, ...]:
        return (files.locate(args.path),)

    def title(self, args: ListArgs, names: list[str]) -> str:
        return f"List {names[0]}"

    async def run(self, args: ListArgs, context: ToolContext) -> ToolResult:
        [path] = self.judged(args)
        files = context.files
        scope = await files.scope(path, context.policy.hidden(self.name))
        if not scope.is_folder:
            raise ToolError(f"{files.show(path)} is a file. Use view_file.")
        lines = await asyncio.to_thread(_describe, scope)
        if not lines:
            return ToolResult("(empty folder)")
        return ToolResult(
            page(len(lines), lines.__getitem__, args.offset, PAGE_ENTRIES, "entries").text
        )


def _describe(scope: Scope) -> list[str]:
    """Ignored entries are named, last, since a model may need to know that they exist."""
    ignores = Ignores(scope.root, scope.locations.home)
    inside_ignored = ignores.covers(scope.start, folder=True)
    found = []
    for name, kind in entries(scope.path, scope.overrides).items():
        path = scope.path / name
        if name != ".git" and not (scope.hidden and scope.hidden(path)):
            full_name = relative(path, scope.root) or name
            ignored = not inside_ignored and ignores.ignores(full_name, folder=kind == "folder")
            found.append((ignored, printable(name) + _MARKS[kind] + " (ignored)" * ignored))
    return [line for _, line in sorted(found)]
