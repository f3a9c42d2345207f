"""Finding files by name."""

import re
from dataclasses import replace
from pathlib import Path

from pydantic import Field

from agentls.tools.base import ToolContext, ToolResult
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.paging import page
from agentls.workspace.disk.listing import nearest_names
from agentls.workspace.files import Files
from agentls.workspace.search.search import list_files

PAGE_FILES = 200


class FindArgs(FileArgs):
    pattern: str = Field(max_length=1000, description="Such as *.py or src/**/test_*.{ts,js}")
    path: str | None = Field(default=None, description="Folder; all roots by default")
    ignored: bool = Field(default=False, description="Include git-ignored files")
    offset: int = Field(default=1, description="First result")


class FindFile(FileTool[FindArgs]):
    name = "find_file"
    description = "Find files by name. A glob without / matches at any depth."
    kind = "read"
    args = FindArgs

    def locate(self, args: FindArgs, files: Files) -> tuple[Path, ...]:
        return files.starts(args.path)

    def title(self, args: FindArgs, names: list[str]) -> str:
        return f"Find {args.pattern}"

    async def run(self, args: FindArgs, context: ToolContext) -> ToolResult:
        paths = self.judged(args)
        files, hidden = context.files, context.policy.hidden(self.name)
        scopes = [replace(await files.scope(p, hidden), ignored_too=args.ignored) for p in paths]

        async def matching(glob: str | None) -> tuple[list[str], bool]:
            found = [(s, *await list_files(s, glob, quick=glob is None)) for s in scopes]
            names = [files.show_in(scope.root, name) for scope, some, _ in found for name in some]
            return names, all(complete for _, _, complete in found)

        pattern = args.pattern.strip().removeprefix(f"{files.roots[0]}/") or "*"
        names, complete = await matching(pattern)
        if not names and not re.search(r"[*?\[{/]", pattern):
            names, complete = await matching(f"*{pattern.lower()}*")
        if not names:
            near = nearest_names(pattern, (await matching(None))[0])
            hint = f" Nearest: {', '.join(near)}." if near else ""
            return ToolResult(
                f"No files match.{hint}{'' if args.ignored else ' Ignored files are left out.'}"
            )
        text = page(len(names), names.__getitem__, args.offset, PAGE_FILES, "files").text
        return ToolResult(
            text if complete else f"{text}\n[Stopped early. Narrow the pattern or the path.]"
        )
