"""Tools that come or change after the list was sent: told in a message, called by `call_tool`."""

import json
from collections.abc import Sequence

from agentls.mcp.search import SearchTools
from agentls.models.types import ToolSpec
from agentls.turn.step import Kit

CALL_TOOL = ToolSpec(
    "call_tool",
    "Call a tool that is not in this list, once an <update> or a search has described it.",
    {
        "type": "object",
        "properties": {
            "name": {"type": "string"},
            "arguments": {"type": "string", "description": "A JSON object"},
        },
        "required": ["name", "arguments"],
    },
)


def to_list(kit: Kit) -> list[ToolSpec]:
    """An agent whose tools the user has picked gets just those."""
    picked = kit.reader.small or kit.profile.tools is not None or kit.options.tools is not None
    needed = SearchTools.name in kit.tools or (kit.tools and not picked)
    if needed and CALL_TOOL.name not in kit.tools:
        return [*kit.listed_tools, CALL_TOOL]
    return list(kit.listed_tools)


def can_reach(sent: Sequence[ToolSpec], now: Sequence[ToolSpec]) -> bool:
    return CALL_TOOL in sent or {tool.name for tool in now} <= {tool.name for tool in sent}


def changes(sent: Sequence[ToolSpec], now: Sequence[ToolSpec]) -> str:
    known, present = {tool.name: tool for tool in sent}, {tool.name for tool in now}
    gone = [tool.name for tool in sent if tool.name not in present and tool != CALL_TOOL]
    lines = [f"Not available now: {', '.join(gone)}."] if gone else []
    for tool in now:
        if tool != known.get(tool.name):
            how = "has changed" if tool.name in known else "is new; call it through call_tool"
            parameters = json.dumps(tool.parameters, ensure_ascii=False)
            lines.append(f"{tool.name} {how}. {tool.description}\nArguments: {parameters}")
    return "\n".join(lines)
