"""What real providers refuse with HTTP 400, so that every test meets it."""

import itertools
import re

from .dialects import Anthropic, Chat, Gemini, Responses


def objection(request):
    """The first thing that the request's provider would object to, or None."""
    own = _RULES[type(request.dialect)](request.json)
    return request.unpaired() or next(itertools.chain(_tools(request), own), None)


def _tools(request):
    names, gemini = request.tools, isinstance(request.dialect, Gemini)
    if len(set(names)) < len(names):
        yield "Tool names must be unique."
    for name in names:
        if not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
            yield f"Invalid tool name {name!r}."
    for schema in request.schemas.values():
        if schema.get("type") != "object" or schema.keys() & {"anyOf", "oneOf", "allOf", "not"}:
            yield "A tool's schema must have the type 'object', and no union at the top level."
        for node in _nodes(schema):
            if node.get("type") == "array" and "items" not in node:
                yield "Invalid schema for function: array schema missing items."
            if gemini and "$ref" in node:
                yield "A reference in a function declaration cannot be resolved."


def _nodes(schema):
    if isinstance(schema, dict):
        yield schema
        named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
        for inner in (schema.get("items"), *named, *schema.get("anyOf", ())):
            yield from _nodes(inner)


def _chat(body):
    messages = body["messages"]
    for message in messages:
        if message["role"] == "assistant" and not (
            message.get("content") or "tool_calls" in message
        ):
            yield "An assistant message must have either content or tool_calls."
    roles = itertools.pairwise(message["role"] for message in messages)
    if "stral" in body.get("model", "") and ("tool", "user") in roles:
        yield "Unexpected role 'user' after role 'tool'"


def _responses(body):
    kinds = [item.get("role") or item.get("type") for item in body["input"]]
    for kind, following in itertools.pairwise([*kinds, "user"]):
        if kind == "reasoning" and following in ("user", "function_call_output"):
            yield "An item of type 'reasoning' was provided without its required following item."


def _anthropic(body):
    blocks, system = [], body.get("system")
    for message in body["messages"]:
        content = message["content"]
        own = [{"type": "text", "text": content}] if isinstance(content, str) else content
        if not own:
            yield "All messages must have non-empty content."
        elif own[-1]["type"] == "thinking":
            yield "The final block in an assistant message cannot be `thinking`."
        blocks += own
    if any(block["type"] == "text" and not block["text"].strip() for block in blocks):
        yield "Text content blocks must contain non-whitespace text."
    ids = [block["id"] for block in blocks if block["type"] == "tool_use"]
    if len(set(ids)) < len(ids) or not all(re.fullmatch(r"[\w-]+", id, re.ASCII) for id in ids):
        yield "`tool_use` ids must be unique, and match ^[a-zA-Z0-9_-]+$."
    markable = [body, *blocks, *body.get("tools", ()), *(system if type(system) is list else ())]
    if sum("cache_control" in each for each in markable) > 4:
        yield "A maximum of 4 blocks with cache_control may be provided."


def _gemini(body):
    if not all(content.get("parts") for content in body["contents"]):
        yield "contents.parts must not be empty."


_RULES = {Chat: _chat, Responses: _responses, Anthropic: _anthropic, Gemini: _gemini}
