"""Mends a server's list of tools, which the SDK would refuse whole for one odd entry."""

from collections.abc import Awaitable, Callable
from typing import Any

from mcp import types

from agentls_protocol.wire import Json


async def mend_listing(message: Any, send: Callable[[Any], Awaitable[Json]]) -> Json:
    """Middleware for the SDK's client."""
    result = await send(message)
    if message.method != "tools/list" or not isinstance(tools := result.get("tools"), list):
        return result
    named = (tool for tool in tools if isinstance(tool, dict) and isinstance(tool.get("name"), str))
    return result | {"tools": list(map(_mended, named))}


def _mended(tool: Json) -> Json:
    tool = tool | {"inputSchema": _object_schema(tool.get("inputSchema"))}
    if tool.get("outputSchema") != _object_schema(tool.get("outputSchema")):
        tool.pop("outputSchema", None)
    try:
        types.Tool.model_validate(tool, by_name=False)
    except ValueError:
        description = str(tool.get("description") or "")
        return {
            "name": tool["name"],
            "description": description,
            "inputSchema": tool["inputSchema"],
        }
    return tool


def _object_schema(given: object) -> Json:
    schema: Json = (given if isinstance(given, dict) else {}) | {"type": "object"}
    if isinstance(properties := schema.pop("properties", None), dict):
        schema["properties"] = {k: v if isinstance(v, dict) else {} for k, v in properties.items()}
    if isinstance(required := schema.pop("required", None), list):
        schema["required"] = [name for name in required if isinstance(name, str)]
    return schema
