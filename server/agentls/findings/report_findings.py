"""The tool with which a reviewer reports."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Collection, Sequence
from pathlib import Path
from typing import Any

from pydantic import ConfigDict, Field, field_validator

from agentls.conversation.records import new_id
from agentls.findings.anchor import anchor
from agentls.findings.records import Record, Report
from agentls.policy.access import Access
from agentls.supervisor.registry import Registry
from agentls.tools.base import Args, ToolContext, ToolError, ToolResult, TypedTool
from agentls.turn.turn import Turn
from agentls.workspace.disk.paths import FileError, root_of, workspace_key
from agentls_protocol.editor import Severity

MAX_FINDINGS = 100
MAX_MESSAGE_CHARS = 4000
MAX_QUOTE_CHARS = 20_000
_SEVERITIES = {
    **dict.fromkeys(("error", "critical", "high"), "error"),
    **dict.fromkeys(("information", "info", "note", "low"), "information"),
    "hint": "hint",
}

Keep = Callable[[Turn, Sequence[Record], Collection[Path]], Awaitable[int]]


class Item(Args):
    model_config = ConfigDict(extra="ignore")

    path: str
    line: int
    message: str
    severity: Severity = "warning"
    old: str | None = Field(default=None, description="The exact text at fault")
    new: str | None = Field(default=None, description="What replaces it")

    @field_validator("severity", mode="before")
    @classmethod
    def _severity(cls, value: Any) -> str:
        return _SEVERITIES.get(str(value).strip().lower(), "warning")


class ReportArgs(Args):
    findings: list[Item] = Field(max_length=MAX_FINDINGS)


class ReportFindings(TypedTool[ReportArgs]):
    name = "report_findings"
    description = "Show faults to the user, in their editor. An empty list says there are none."
    args = ReportArgs

    def __init__(self, registry: Registry, keep: Keep, *, listed: bool) -> None:
        self.listed = listed
        self._registry = registry
        self._keep = keep

    async def run(self, args: ReportArgs, context: ToolContext) -> ToolResult:
        turn = self._registry.running[context.agent_id]
        found, refused, unsure = [], [], set()
        for number, item in enumerate(args.findings, 1):
            path = None
            try:
                path = context.files.resolve(item.path)
                found.append(await _checked(turn, path, item))
            except (FileError, ToolError) as error:
                refused.append(f"Finding {number} ({item.path[:200]}:{item.line}): {error}")
                unsure.update([path] if path else [])
        shown = await self._keep(turn, found, unsure) if found or not refused else 0
        lines = [f"Recorded {shown} of {len(args.findings)}."]
        if shown < len(found):
            lines.append(f"Left out, as repeated or dismissed by the user: {len(found) - shown}.")
        if refused:
            lines += ["Correct these and report them again, or leave them out:", *refused]
        return ToolResult("\n".join(lines), is_error=bool(refused))


async def may_read(turn: Turn, path: Path) -> bool:
    """Whether a quote is found would tell the model what a file holds."""
    verdict = await turn.setup.policy.judge(Access("view_file", "read", "", reads=(path,)), ())
    return verdict.action == "allow"


async def _checked(turn: Turn, path: Path, item: Item) -> Record:
    files, message = turn.setup.files, item.message.strip()
    if not message:
        raise ToolError("`message` is empty.")
    if max(len(item.old or ""), len(item.new or "")) > MAX_QUOTE_CHARS:
        raise ToolError(f"`old` and `new` have at most {MAX_QUOTE_CHARS:,} characters.")
    if not await may_read(turn, path):
        raise ToolError("This file is not open to review. Mention it in your answer.")
    text = await files.read_text(path)
    quote, fix, place = await asyncio.to_thread(anchor, text, item.line, item.old, item.new)
    report = Report(
        agent_id=turn.conversation.id,
        profile=turn.setup.profile.name,
        reported_at=time.time(),
        severity=item.severity,
        message=message[:MAX_MESSAGE_CHARS],
        quote=quote[:MAX_QUOTE_CHARS],
        quoted=bool(item.old and item.old.strip()),
        fix=fix,
        line_text=text.split("\n", place.line)[place.line - 1][:MAX_QUOTE_CHARS],
    )
    root = root_of(path, files.roots)
    workspace = workspace_key(root, turn.setup.config.locations.home) if root else files.workspace
    return Record(new_id("finding"), workspace, path, report, place)
