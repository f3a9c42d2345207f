"""A call that comes through `call_tool`."""

import json
from contextlib import suppress
from dataclasses import replace

from agentls.models.types import Call
from agentls.tools.base import ToolError
from agentls.turn.gate.arguments import parse_arguments
from agentls.turn.prompt.late_tools import CALL_TOOL


def unwrapped(call: Call) -> Call:
    """The call that it stands for, which is all that hooks, rules and clients see."""
    if call.name == CALL_TOOL.name:
        with suppress(ToolError):
            given = parse_arguments(call.arguments)
            name, arguments = given.get("name"), given.get("arguments") or {}
            if isinstance(name, str):
                text = arguments if isinstance(arguments, str) else json.dumps(arguments)
                return replace(call, name=name, arguments=text)
    return call
