"""Reads a web page, with the user's leave for each host."""

from dataclasses import replace

from pydantic import Field

from agentls.policy.access import Access
from agentls.tools.base import Args, ToolContext, ToolError, ToolResult, TypedTool
from agentls.tools.truncate import MAX_CHARS, MAX_LINES
from agentls.tools.web.fetch import fetch, host_of


class ReadUrlArgs(Args):
    url: str
    offset: int = Field(default=0, ge=0, description="Characters to skip")


class ReadUrl(TypedTool[ReadUrlArgs]):
    name = "read_url"
    description = "Fetch a web page as text. No scripts run. A new host may ask the user."
    kind = "network"
    args = ReadUrlArgs

    async def access(self, args: ReadUrlArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Read {args.url.strip()}", host=host_of(args.url))

    async def run(self, args: ReadUrlArgs, context: ToolContext) -> ToolResult:
        async def permit(host: str) -> None:
            title = f"Follow {args.url.strip()} to {host}"
            await context.permit(Access(self.name, self.kind, title, host=host))

        result = await fetch(args.url, context.env, permit)
        return replace(result, text=_page(result.text, args.offset))


def _page(text: str, offset: int) -> str:
    if offset and offset >= len(text):
        raise ToolError(f"The page has only {len(text)} characters.")
    page = "\n".join(text[offset : offset + MAX_CHARS - 200].split("\n")[: MAX_LINES - 2])
    if (end := offset + len(page)) < len(text):
        return f"{page}\n[{len(text) - end:,} more characters. Continue with offset={end}.]"
    return page
