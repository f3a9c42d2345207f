"""Structured output: the final message must be JSON that meets a schema."""

import asyncio
import json
import re
from typing import Any

from agentls.system.text import whole_json
from agentls.tools.schemas import violations
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

MAX_RETRIES = 2
_FENCED = re.compile(r"^```[a-zA-Z]*[ \t]*\r?\n(.*?)^```[ \t\r]*$", re.DOTALL | re.MULTILINE)


def output_schema(turn: Turn) -> Json | None:
    own = turn.record.output_schema
    return turn.setup.profile.output_schema if own is None else own


async def check_answer(turn: Turn, answer: str) -> Any:
    """The answer's value. If it is not valid, a note asks the model to try again."""
    if (schema := output_schema(turn)) is None:
        return None
    value, problem = await asyncio.to_thread(_read, schema, answer)
    if not problem:
        return value
    if turn.record.count("output") > MAX_RETRIES:
        tries = f"After {MAX_RETRIES + 1} tries"
        raise AgentlsError("invalid_output", f"{tries}, the answer is still invalid: {problem}")
    await turn.conversation.add_note(
        f"That answer is invalid: {problem}\nSend only the corrected JSON."
    )
    return None


def _read(schema: Json, answer: str) -> tuple[Any, str]:
    fenced = _FENCED.findall(answer)
    try:
        value = whole_json(json.loads(fenced[-1] if fenced else answer))
        json.dumps(value, allow_nan=False)
    except (ValueError, RecursionError) as error:
        return None, f"it is not JSON ({error})"
    return value, violations(schema, value)
