"""The tools that pass on what the editor's other language servers know."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from pydantic import Field, ValidationError

from agentls.policy.access import Access
from agentls.tools.base import Args, ToolContext, ToolError, ToolResult, TypedTool
from agentls.workspace.disk.paths import FileError, root_of, uri_to_path
from agentls.workspace.files import Files
from agentls.workspace.views.buffers import text_of
from agentls_protocol.editor import EditorDiagnostic, Place, Places
from agentls_protocol.wire import Json

MAX_LISTED = 100
MAX_LINE_CHARS = 300
ANSWER_SECONDS = 15
_RANKS = ("error", "warning", "information", "hint")

Diagnostics = Mapping[Path, Sequence[EditorDiagnostic]]


def describe_diagnostics(found: Diagnostics, files: Files) -> str:
    """The worst first."""
    rows = sorted(
        (_RANKS.index(d.severity), files.show(path), d.line, d.message[:MAX_LINE_CHARS])
        for path, diagnostics in found.items()
        for d in diagnostics
    )
    return _listing(
        [f"{name}:{n}: {_RANKS[rank]}: {text}" for rank, name, n, text in rows], len(rows)
    )


def may_show(path: Path, files: Files, hidden: Callable[[Path], bool] | None) -> bool:
    """A message or a line can quote its file."""
    return bool(root_of(path, files.roots)) and not (
        files.is_secret(path) or (hidden and hidden(path))
    )


def _listing(lines: Sequence[str], total: int) -> str:
    more = [f"[and {total - MAX_LISTED} more]"] if total > MAX_LISTED else []
    return "\n".join([*lines[:MAX_LISTED], *more])


class GetDiagnosticsArgs(Args):
    path: str = "."


class GetDiagnostics(TypedTool[GetDiagnosticsArgs]):
    name = "get_diagnostics"
    description = (
        "List the editor's errors and warnings for a file or folder. It may know only open files."
    )
    kind = "read"
    args = GetDiagnosticsArgs

    def __init__(self, current: Callable[[ToolContext], Diagnostics]) -> None:
        self._current = current

    async def access(self, args: GetDiagnosticsArgs, context: ToolContext) -> Access:
        path = context.files.resolve(args.path)
        return Access(self.name, self.kind, f"Check {context.files.show(path)}", reads=(path,))

    async def run(self, args: GetDiagnosticsArgs, context: ToolContext) -> ToolResult:
        files, hidden = context.files, context.policy.hidden(self.name)
        scope = files.resolve(args.path)
        found = {
            path: diagnostics
            for path, diagnostics in self._current(context).items()
            if path.is_relative_to(scope) and may_show(path, files, hidden)
        }
        return ToolResult(describe_diagnostics(found, files) or "The editor reports none.")


class SymbolArgs(Args):
    path: str
    line: Annotated[int, Field(ge=1)]
    symbol: Annotated[str, Field(min_length=1, description="As written on that line")]


class FindSymbol(TypedTool[SymbolArgs]):
    kind = "read"
    args = SymbolArgs

    def __init__(self, name: str, what: str, ask: Callable[[Path, Json], Awaitable[Json]]) -> None:
        self.name = name
        self.description = f"Find the {what} of a symbol that stands on a line of a file."
        self._what = what
        self._ask = ask

    async def access(self, args: SymbolArgs, context: ToolContext) -> Access:
        path = context.files.resolve(args.path)
        return Access(
            self.name, self.kind, f"Find the {self._what} of {args.symbol}", reads=(path,)
        )

    async def run(self, args: SymbolArgs, context: ToolContext) -> ToolResult:
        files, hidden = context.files, context.policy.hidden(self.name)
        path = files.resolve(args.path)
        line = await _line(files, path, args.line)
        # In `a.b` it is `b` that is meant.
        if not (match := re.search(rf"(?<!\w){re.escape(args.symbol)}(?!\w)", line)):
            raise ToolError(
                f"{args.symbol} is not on that line, which reads: {line[:MAX_LINE_CHARS]}"
            )
        column = match.start() + args.symbol.rfind(".") + 2
        place = Place(uri=path.as_uri(), line=args.line, column=column)
        try:
            reply = await asyncio.wait_for(self._ask(path, place.to_json()), ANSWER_SECONDS)
            places = Places.model_validate(reply).places
        except (TimeoutError, ValidationError):
            raise ToolError("The editor gave no usable answer. Use search_dir.") from None
        lines = []
        for found in places[:MAX_LISTED]:
            target = uri_to_path(found.uri)
            lines.append(f"{files.show(target) if target else found.uri}:{found.line}")
            if target and may_show(target, files, hidden):
                text = await _line(files, target, found.line)
                lines[-1] += f": {text.strip()[:MAX_LINE_CHARS]}"
        return ToolResult(_listing(lines, len(places)) or "The editor found none. Try search_dir.")


async def _line(files: Files, path: Path, number: int) -> str:
    with suppress(FileError, IndexError):
        return (text_of((await files.view.read(path)).content) or "").split("\n")[number - 1]
    return ""
