"""Takes the history and the tools past an SDK, straight to the transport.

Each SDK copies and checks every message of every request, which is most of what a long
conversation costs. The JSON that leaves is the same.
"""

import json
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from typing import Any

from agentls_protocol.wire import Json

_held: ContextVar[dict[str, str]] = ContextVar("held")
"""The fields that were taken from this task's latest request, each as JSON."""

_encode = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":")).encode


def bypass(
    resource: object,
    method: str,
    stand_ins: Json,
    convert: Callable[[Any], Any] = lambda value: value,
) -> None:
    """Make a method of an SDK's resource see `stand_ins` in place of those arguments."""
    send = getattr(resource, method)

    def send_quickly(**arguments: Any) -> Any:
        held = _take(arguments, stand_ins, convert)
        _held.set(held)
        return send(**arguments | {name: stand_ins[name] for name in held})

    setattr(resource, method, send_quickly)


def _take(arguments: Json, names: Iterable[str], convert: Callable[[Any], Any]) -> dict[str, str]:
    try:
        return {name: _encode(convert(arguments[name])) for name in names if arguments.get(name)}
    except TypeError:  # Not plain JSON, so only the SDK knows how to write it.
        return {}


def restore(body: bytes) -> bytes:
    """The body that an SDK wrote, with the stand-ins replaced."""
    fields = {name: _encode(value) for name, value in json.loads(body).items()} | _held.get({})
    members = ",".join(f"{_encode(name)}:{value}" for name, value in fields.items())
    return f"{{{members}}}".encode()
