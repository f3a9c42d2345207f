"""A server's questions to the user: a form becomes one question for each of its fields."""

import asyncio
import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any

from jsonschema import Draft202012Validator, exceptions
from referencing import Registry

from agentls.tools.base import Ask, Denied
from agentls_protocol.wire import Json

MAX_FIELDS = 50
MAX_ATTEMPTS = 3
MAX_QUESTIONS_IN_A_CALL = 20
MAX_TEXT_CHARS = 2000
MAX_OPTIONS = 100
SKIP = "(skip)"
_CANCEL: Json = {"action": "cancel"}
_TRUTH = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_CHECKED = {"type", "minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems"}


@dataclass(eq=False)
class _Call:
    ask: Ask | None
    clock: asyncio.Timeout
    asked: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    questions: set[asyncio.Task[Json]] = field(default_factory=set)


_sender: ContextVar[_Call | None] = ContextVar("sender", default=None)


class Elicitations:
    """Of one session.

    Since the protocol of 2026-07-28, a question comes in the task of its call. Before, nothing
    says which call it is for, so the latest one asks.
    """

    def __init__(self, server: str, timeout: float) -> None:
        self._server, self._timeout = server, timeout
        self._calls: list[_Call] = []

    @asynccontextmanager
    async def during_call(self, ask: Ask | None) -> AsyncIterator[None]:
        """Times the call out, but not while a person is thinking."""
        async with asyncio.timeout(None) as clock:
            self._calls.append(call := _Call(ask, clock))
            self._set_clocks([call])
            sending = _sender.set(call)
            try:
                yield
            finally:
                _sender.reset(sending)
                self._calls.remove(call)
                for question in call.questions:
                    question.cancel()
                await asyncio.gather(*call.questions, return_exceptions=True)

    async def answer(self, request: Json) -> Json:
        own = [call for call in self._calls if call is _sender.get()]
        free = [call for call in self._calls if not call.questions]
        able = [call for call in own or free or self._calls if call.ask]
        if not able or (call := able[-1]).asked >= MAX_QUESTIONS_IN_A_CALL:
            return _CANCEL
        call.asked += 1
        call.questions.add(asking := asyncio.create_task(self._in_turn(call, request)))
        self._set_clocks(self._calls)
        try:
            await asyncio.wait([asking])
            return _CANCEL if asking.cancelled() else asking.result()
        finally:
            asking.cancel()
            call.questions.discard(asking)
            self._set_clocks(self._calls)

    async def _in_turn(self, call: _Call, request: Json) -> Json:
        assert call.ask
        async with call.turn:
            return await _put(self._server, request, call.ask)

    def _set_clocks(self, calls: list[_Call]) -> None:
        waiting = any(call.questions for call in self._calls)
        deadline = None if waiting else asyncio.get_running_loop().time() + self._timeout
        for call in calls:
            if not call.clock.expired():
                call.clock.reschedule(deadline)


async def _put(server: str, request: Json, ask: Ask) -> Json:
    opening = f"The MCP server {server} asks: {request['message'][:MAX_TEXT_CHARS]}"
    schema = request.get("requestedSchema", {})
    fields, required = schema.get("properties") or {}, schema.get("required") or ()
    if len(fields) > MAX_FIELDS:
        return _CANCEL
    try:
        if not fields:
            link = f"\nTo go on, open {request['url'][:MAX_TEXT_CHARS]}" if "url" in request else ""
            if not _TRUTH.get((await ask(opening + link, ["Yes", "No"])).strip().lower()):
                return {"action": "decline"}
            return {"action": "accept"} if link else {"action": "accept", "content": {}}
        content: Json = {}
        for name, one in fields.items():
            value = await _fill(opening, _Field(name, one, name in required), ask)
            content |= {} if value is None else {name: value}
    except Denied:
        return {"action": "decline"}
    except ValueError:
        return _CANCEL
    return {"action": "accept", "content": content}


async def _fill(opening: str, one: "_Field", ask: Ask) -> Any:
    complaint = ""
    for _ in range(MAX_ATTEMPTS):
        typed = await ask(f"{opening}\n{complaint}{one.question}", one.options)
        try:
            return one.read(typed.strip())
        except ValueError as error:
            complaint = f"That will not do: {str(error)[:200]}.\n"
    raise ValueError(complaint)


class _Field:
    def __init__(self, name: str, schema: Json, required: bool) -> None:
        self._schema, self._required = schema, required
        self._kind = schema.get("type", "string")
        self._choices = _choices(schema.get("items", {}) if self._kind == "array" else schema)
        words = [str(schema.get("title") or name), schema.get("description")]
        self.question = ": ".join(map(str, filter(None, words)))[:MAX_TEXT_CHARS]
        if self._kind == "array":
            self.question += " (separate several with commas)"
        if "default" in schema:
            self.question += f" (default: {str(schema['default'])[:200]})"
        labels = ["Yes", "No"] if self._kind == "boolean" else list(self._choices)[:MAX_OPTIONS]
        self.options = labels + [SKIP] * (not required or "default" in schema)

    def read(self, typed: str) -> Any:
        """None leaves it out. Raises `ValueError`."""
        if typed in ("", SKIP):
            if self._required and "default" not in self._schema:
                raise ValueError("an answer is needed")
            return self._schema.get("default")
        value: Any = self._converted(typed)
        limits = {key: limit for key, limit in self._schema.items() if key in _CHECKED}
        errors = Draft202012Validator(limits, registry=Registry()).iter_errors(value)
        if error := exceptions.best_match(errors):
            raise ValueError(error.message)
        return value

    def _converted(self, typed: str) -> Any:
        if self._kind == "array":
            return [self._chosen(part.strip()) for part in typed.split(",") if part.strip()]
        if self._kind == "boolean":
            return _TRUTH.get(typed.lower(), typed)
        if self._kind in ("number", "integer"):
            with suppress(ValueError):
                return json.loads(typed, parse_constant=str)
        return self._chosen(typed)

    def _chosen(self, typed: str) -> Any:
        for label, value in self._choices.items():
            if typed.casefold() in (label.casefold(), str(value).casefold()):
                return value
        if self._choices:
            raise ValueError(f"choose from {', '.join(self._choices)}")
        return typed


def _choices(schema: Json) -> dict[str, Any]:
    """By label, in each of the ways in which the specification spells them."""
    if titled := schema.get("oneOf") or schema.get("anyOf"):
        constants = (one for one in titled if "const" in one)
        return {str(one.get("title") or one["const"]): one["const"] for one in constants}
    values = schema.get("enum", [])
    return dict(zip(map(str, schema.get("enumNames") or values), values, strict=False))
