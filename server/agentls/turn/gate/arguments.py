"""The JSON text that a model gives as a call's arguments."""

import json
from typing import NoReturn

from agentls.system.text import whole_json
from agentls.tools.base import ToolError
from agentls_protocol.wire import Json

MAX_ARGUMENT_DEPTH = 64


def parse_arguments(arguments: str) -> Json:
    def refuse(constant: str) -> NoReturn:
        raise ValueError(f"{constant} is not a JSON value")

    try:
        parsed = json.loads(arguments.strip() or "{}", parse_constant=refuse, strict=False)
        if "\\u" in arguments:
            parsed = whole_json(parsed)
        json.dumps(parsed, allow_nan=False)  # 1e999 parses, yet could not be sent on.
    except (ValueError, RecursionError) as error:
        raise ToolError(f"The arguments are not valid JSON ({error}). Send them again.") from None
    if not isinstance(parsed, dict):
        raise ToolError("The arguments must be one JSON object.")
    if _deeper_than(parsed, MAX_ARGUMENT_DEPTH):
        raise ToolError(f"The arguments are nested over {MAX_ARGUMENT_DEPTH} deep.")
    return parsed


def _deeper_than(value: object, depth: int) -> bool:
    inner = list(value.values()) if isinstance(value, dict) else value
    return isinstance(inner, list) and (not depth or any(_deeper_than(v, depth - 1) for v in inner))
