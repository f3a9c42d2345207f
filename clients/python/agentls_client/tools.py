"""A typed function as a tool that the model can call."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, TypeVar, get_type_hints, overload

from pydantic import ConfigDict, ValidationError, create_model
from pydantic_core import to_json

from agentls_protocol.extensions import ClientTool, ToolCallResult
from agentls_protocol.wire import Json, explain

T = TypeVar("T")
Function = Callable[..., Any]


@dataclass(frozen=True)
class ToolCall:
    """Given to a tool's parameter of this type, which the model does not see."""

    agent_id: str
    call_id: str
    progress: Callable[[str], None]
    """Shows a line as a `tool.output` event. Safe in any thread."""


class Tool:
    def __init__(self, function: Function, name: str | None, deferred: bool, timeout: float):
        self.function = function
        hints = get_type_hints(function, include_extras=True)
        self._call_parameters = [key for key, hint in hints.items() if hint is ToolCall]
        fields: dict[str, Any] = {}
        for key, parameter in inspect.signature(function).parameters.items():
            if parameter.kind not in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY):
                raise TypeError(f"{function.__name__}: a tool's parameters need names: {parameter}")
            if key not in self._call_parameters:
                default = ... if parameter.default is parameter.empty else parameter.default
                fields[key] = (hints.get(key, Any), default)
        name = name or function.__name__
        self._arguments = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        self.spec = ClientTool(
            name=name,
            description=inspect.getdoc(function) or name,
            parameters=self._arguments.model_json_schema(),
            deferred=deferred,
            timeout=timeout,
        )

    async def run(self, args: Json, call: ToolCall) -> ToolCallResult | None:
        """None when a deferred tool leaves the result for later."""
        try:
            arguments = dict(self._arguments.model_validate(args))
        except ValidationError as error:
            return ToolCallResult(content=f"Wrong arguments: {explain(error)}", is_error=True)
        try:
            given = arguments | dict.fromkeys(self._call_parameters, call)
            value = await invoke(self.function, **given)
            return None if value is None and self.spec.deferred else as_result(value)
        except Exception as error:
            return ToolCallResult(content=f"{type(error).__name__}: {error}", is_error=True)


@overload
def tool(function: Function, /) -> Tool: ...
@overload
def tool(
    *, name: str | None = None, deferred: bool = False, timeout: float = 600
) -> Callable[[Function], Tool]: ...
def tool(
    function: Function | None = None,
    /,
    *,
    name: str | None = None,
    deferred: bool = False,
    timeout: float = 600,
) -> Tool | Callable[[Function], Tool]:
    """The doc string describes the tool, and the annotations give its schema.

    A `deferred` tool that returns None is answered later, by any client, with `Agent.respond`.
    """

    def decorate(function: Function) -> Tool:
        return Tool(function, name, deferred, timeout)

    return decorate if function is None else decorate(function)


def as_result(value: object) -> ToolCallResult:
    if isinstance(value, ToolCallResult):
        return value
    return ToolCallResult(content=value if isinstance(value, str) else to_json(value).decode())


async def invoke(function: Callable[..., T | Awaitable[T]], /, *args: Any, **named: Any) -> T:
    """Call the user's function; a plain one in a thread, so that it may block."""
    if inspect.iscoroutinefunction(function):
        value: Any = function(*args, **named)
    else:
        value = await asyncio.to_thread(function, *args, **named)
    result: T = await value if inspect.isawaitable(value) else value
    return result
