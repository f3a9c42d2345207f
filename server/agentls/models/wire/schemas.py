"""A tool's schema in a form that every provider takes, since one bad tool fails a whole request.

The result may allow more than the original. Calls are still checked against the original.
"""

from typing import Any
from urllib.parse import unquote

from agentls_protocol.wire import Json

MAX_DEPTH = 24
MAX_EXPANSIONS = 200
"""References are written out in place, which could otherwise grow without end."""

_UNIONS = ("anyOf", "oneOf", "allOf")
_ONE = ("items", "additionalProperties", "not", "contains", "propertyNames", "if", "then", "else")
_NAMED = ("properties", "patternProperties", "dependentSchemas")
_DROPPED = ("$defs", "definitions", "$schema", "$id", "$anchor", "$dynamicRef", "additionalItems")
_NOT_AT_ROOT = ("enum", "const", "not", "if", "then", "else", "items")
_TYPES = ("object", "array", "string", "number", "integer", "boolean", "null")
_NUMBERS = (
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"),
    *("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"),
)
_SHAPES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(("description", "title", "pattern", "format"), str),
    **dict.fromkeys(("required", "enum", "examples", "prefixItems", *_UNIONS), list),
    **dict.fromkeys(_NAMED, dict),
    **dict.fromkeys(_NUMBERS, (int, float)),
}


def fitted(schema: Json) -> Json:
    """An object at the root, no references, and no keyword with a value of the wrong kind."""
    root = _as_object(_Walk(schema).fit(schema, (), 0))
    return {key: value for key, value in root.items() if key not in _NOT_AT_ROOT}


class _Walk:
    def __init__(self, root: Json) -> None:
        self._root = root
        self._expansions = 0

    def fit(self, schema: Any, inside: tuple[str, ...], depth: int) -> Json:
        if not isinstance(schema, dict) or depth > MAX_DEPTH:
            return {}
        if isinstance(reference := schema.get("$ref"), str):
            target, beside = self._find(reference), {k: schema[k] for k in schema if k != "$ref"}
            self._expansions += 1
            if reference in inside or self._expansions > MAX_EXPANSIONS:
                target = {key: target[key] for key in ("type", "description") if key in target}
            return self.fit(target | beside, (*inside, reference), depth + 1)

        def inner(each: Any) -> Json:
            return self.fit(each, inside, depth + 1)

        result: Json = {}
        for key, value in schema.items():
            if key in _DROPPED or key == "$ref" or not _is_sound(key, value):
                continue
            if key in _NAMED:
                value = {name: inner(each) for name, each in value.items()}
            elif key in (*_UNIONS, "prefixItems"):
                value = list(map(inner, value))
            elif key == "items" and isinstance(value, list):  # A tuple, as older drafts write it.
                value = {"anyOf": list(map(inner, value))} if value else {}
            elif key in _ONE and not (key == "additionalProperties" and isinstance(value, bool)):
                value = inner(value)
            elif key == "required":
                value = list(dict.fromkeys(name for name in value if isinstance(name, str)))
            result[key] = value
        if "array" in result.get("type", ()):
            result.setdefault("items", {})
        if "required" in result and "properties" in result:
            result["required"] = [n for n in result["required"] if n in result["properties"]]
        return result

    def _find(self, reference: str) -> Json:
        """Nothing is fetched: what lies elsewhere, or nowhere, allows any value."""
        start, *steps = unquote(reference).split("/")
        found: Any = self._root if start == "#" else None
        for step in steps:
            if isinstance(found, list):
                found = {str(place): each for place, each in enumerate(found)}
            name = step.replace("~1", "/").replace("~0", "~")
            found = found.get(name) if isinstance(found, dict) else None
        return found if isinstance(found, dict) else {}


def _is_sound(key: str, value: Any) -> bool:
    if key == "type":
        return bool(value) and all(t in _TYPES for t in (value if type(value) is list else [value]))
    if key in _NUMBERS and isinstance(value, bool):
        return False
    if key in (*_UNIONS, "enum", "prefixItems") and not value:
        return False
    return isinstance(value, _SHAPES.get(key, object))


def _as_object(schema: Json) -> Json:
    """Alternatives become one object, which requires only what all of them require."""
    properties: Json = dict(schema.get("properties", {}))
    required: list[str] = list(schema.get("required", ()))
    for union in _UNIONS:
        branches = [_as_object(branch) for branch in schema.get(union, ())]
        for name in dict.fromkeys(name for each in branches for name in each["properties"]):
            forms: list[Json] = []
            for branch in branches:
                if (form := branch["properties"].get(name)) is not None and form not in forms:
                    forms.append(form)
            properties.setdefault(name, forms[0] if len(forms) == 1 else {"anyOf": forms})
        needs = [branch.get("required", []) for branch in branches]
        every = any if union == "allOf" else all
        required += [name for some in needs for name in some if every(name in n for n in needs)]
    rest = {key: value for key, value in schema.items() if key not in (*_UNIONS, "required")}
    names = {"required": list(dict.fromkeys(required))} if required else {}
    return rest | {"type": "object", "properties": properties} | names
