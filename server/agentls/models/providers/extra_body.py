"""An SDK checks and copies each message of each request, but sends `extra_body` as it is."""

from typing import Any


def in_extra_body(arguments: dict[str, Any], *names: str) -> dict[str, Any]:
    """The arguments of a `create` that send the same JSON, with these lists left unchecked."""
    moved = {name: arguments[name] for name in names if isinstance(arguments.get(name), list)}
    extra_body = moved | (arguments.get("extra_body") or {})
    return arguments | dict.fromkeys(moved, ()) | {"extra_body": extra_body}
