"""Keeps a large set of tools out of each request until the model looks for them."""

import json
import re
from collections import Counter
from collections.abc import Sequence

from agentls.config.fields import snake
from agentls.mcp.tool import McpTool
from agentls.policy.access import Access
from agentls.tools.base import Args, ToolContext, ToolResult, TypedTool

MAX_LISTED_TOOLS = 40
MAX_LISTED_CHARS = 40_000
MAX_MATCHES = 8


def hide_excess(tools: Sequence[McpTool]) -> list[McpTool]:
    """The tools to hide: whole servers, the largest first, until the rest is small enough."""
    sizes: Counter[str] = Counter()
    for tool in tools:
        sizes[tool.server_name] += tool.own.size
    hidden: set[str] = set()
    for name, _ in sizes.most_common():
        rest = [tool.own.size for tool in tools if tool.server_name not in hidden]
        if len(rest) <= MAX_LISTED_TOOLS and sum(rest) <= MAX_LISTED_CHARS:
            break
        hidden.add(name)
    return [tool for tool in tools if tool.server_name in hidden]


class SearchToolsArgs(Args):
    query: str


class SearchTools(TypedTool[SearchToolsArgs]):
    name = "search_tools"
    kind = "read"
    args = SearchToolsArgs

    def __init__(self, hidden: Sequence[McpTool]) -> None:
        self._hidden = hidden
        counts = Counter(tool.server_name for tool in hidden)
        servers = ", ".join(f"{name} ({count})" for name, count in counts.items())
        self.description = f"Find more tools by keywords, for call_tool. They are from: {servers}."

    async def access(self, args: SearchToolsArgs, context: ToolContext) -> Access:
        return Access(self.name, self.kind, f"Search tools for {args.query[:100]}")

    async def run(self, args: SearchToolsArgs, context: ToolContext) -> ToolResult:
        words = set(re.findall(r"[^\W_]+", snake(args.query[:500])))
        scored = [(_score(tool, args.query.strip(), words), tool) for tool in self._hidden]
        scored.sort(key=lambda pair: -pair[0])
        matches = [tool for score, tool in scored[:MAX_MATCHES] if score]
        if not matches:
            names = ", ".join(tool.name for tool in self._hidden[:200])
            return ToolResult(f"No tool matches. Search for one of these names: {names}")
        return ToolResult("\n\n".join(map(_describe, matches)))


def _score(tool: McpTool, query: str, words: set[str]) -> int:
    name, description = snake(f"{tool.rule_name} {tool.name}"), tool.description.lower()
    exact = query in (tool.name, tool.own.name, tool.rule_name)
    return 1000 * exact + sum(3 * (word in name) + (word in description) for word in words)


def _describe(tool: McpTool) -> str:
    parameters = json.dumps(tool.own.parameters, ensure_ascii=False)
    return f"{tool.name}: {tool.description}\nArguments: {parameters}"
