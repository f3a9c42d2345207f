"""Arguments whose type is off but whose meaning is plain, such as a list sent as a string."""

import json
import re
from contextlib import suppress
from typing import Any

from agentls.system.text import whole_json

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}


def mended(value: Any, schema: Any) -> Any:
    """`value` in the types that the JSON Schema names. What is unclear stays, to be refused."""
    if not isinstance(schema, dict):
        return value
    if (types := _types(schema)) and type(value) not in types:
        value = _converted(value, types)
    if isinstance(value, list):
        return [mended(item, schema.get("items")) for item in value]
    if isinstance(value, dict) and isinstance(known := schema.get("properties"), dict):
        required = schema["required"] if isinstance(schema.get("required"), list) else []
        return {
            key: mended(item, known.get(key))
            for key, item in value.items()
            if item is not None or key in required or _takes_null(known.get(key))
        }
    return value


def _types(schema: Any) -> list[type]:
    """Empty if it may take any."""
    if not isinstance(schema, dict):
        return []
    if isinstance(choices := schema.get("anyOf"), list):
        each = [_types(choice) for choice in choices]
        return [one for types in each for one in types] if all(each) else []
    names = schema["type"] if isinstance(schema.get("type"), list) else [schema.get("type")]
    return [one for name in names for one in _TYPES.get(str(name), ())]


def _takes_null(schema: Any) -> bool:
    return not (types := _types(schema)) or type(None) in types or "nullable" in schema


def _converted(value: Any, types: list[type]) -> Any:
    if isinstance(value, str):
        with suppress(ValueError, RecursionError):
            text = value.lower() if value in ("True", "False") else value
            parsed = whole_json(json.loads(text, strict=False))
            json.dumps(parsed, allow_nan=False)
            if type(parsed) in types:
                return parsed
            if isinstance(parsed, dict) and list in types:
                return [parsed]
        # One that only looks like a list is no item of one.
        return [value] if list in types and re.match(r"\s*[^\s[{]", value) else value
    if type(value) is int and str in types:
        return str(value)
    if type(value) is float and int in types and value.is_integer():
        return int(value)
    return [value] if list in types and value is not None else value
