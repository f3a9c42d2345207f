"""Searching the text of files."""

from dataclasses import replace
from pathlib import Path

from pydantic import Field

from agentls.tools.base import ToolContext, ToolError, ToolResult
from agentls.tools.files.file_tool import FileArgs, FileTool
from agentls.tools.files.paging import page
from agentls.workspace.disk.listing import Hidden
from agentls.workspace.disk.paths import FileError
from agentls.workspace.files import Files
from agentls.workspace.search.search import Line, search

PAGE_LINES = 200
MAX_CONTEXT_LINES = 20


class SearchArgs(FileArgs):
    pattern: str = Field(max_length=10_000, description="Ripgrep regex; (?i) ignores case")
    path: str | None = Field(default=None, description="File or folder; all roots by default")
    glob: str | None = Field(default=None, description="Only such files, as in *.py")
    literal: bool = Field(default=False, description="The pattern is plain text")
    context: int = Field(default=0, description="Lines around each match")
    ignored: bool = Field(default=False, description="Include git-ignored files")
    offset: int = Field(default=1, description="First result")


class SearchDir(FileTool[SearchArgs]):
    name = "search_dir"
    description = (
        "Search the text of files, unsaved changes included. Gives path:line:text, 200 lines a "
        "page. Use it in place of grep."
    )
    kind = "read"
    args = SearchArgs

    def locate(self, args: SearchArgs, files: Files) -> tuple[Path, ...]:
        return files.starts(args.path)

    def title(self, args: SearchArgs, names: list[str]) -> str:
        return f"Search for {args.pattern}"

    async def run(self, args: SearchArgs, context: ToolContext) -> ToolResult:
        paths = self.judged(args)
        files = context.files
        options = [f"--context={min(max(args.context, 0), MAX_CONTEXT_LINES)}"]
        options += ["--fixed-strings"] * args.literal
        options += ["--multiline"] * ("\n" in args.pattern or "\\n" in args.pattern)
        lines: list[tuple[Path, Line]] = []
        complete = True
        for path in paths:
            scope = await files.scope(path, self._hidden(path, context))
            try:
                found, whole = await search(
                    replace(scope, ignored_too=args.ignored), args.pattern, options, args.glob
                )
            except FileError as error:
                hint = "\nEscape special characters, or set literal." * ("regex" in str(error))
                raise ToolError(f"{error}{hint}") from None
            lines += [(scope.root, line) for line in found]
            complete &= whole

        def described(index: int) -> str:
            root, line = lines[index]
            mark = ":" if line.matches else "-"
            return f"{files.show_in(root, line.name)}{mark}{line.number}{mark}{line.text}"

        text = "No matches. Secret, binary and ignored files are left out."
        if lines:
            text = page(len(lines), described, args.offset, PAGE_LINES, "lines").text
        return ToolResult(
            text if complete else f"{text}\n[Stopped early. Narrow the pattern or the path.]"
        )

    def _hidden(self, start: Path, context: ToolContext) -> Hidden:
        """A secret file is searched only if the call names it, which the policy has then judged."""
        by_rule, is_secret = context.policy.hidden(self.name), context.files.is_secret
        return lambda path: (path != start and is_secret(path)) or bool(by_rule and by_rule(path))
