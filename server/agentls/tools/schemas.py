"""JSON Schemas that clients supply. `jsonschema` is slow to import, so it loads on first use."""

from typing import Any

from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

MAX_PROBLEMS = 5
MAX_PROBLEM_CHARS = 300


def check_schema(schema: Json, name: str) -> None:
    from jsonschema import SchemaError
    from jsonschema.validators import validator_for

    try:
        validator_for(schema).check_schema(schema)
    except (SchemaError, RecursionError, TypeError) as error:
        where = getattr(error, "json_path", "$")
        reason = getattr(error, "message", "it is malformed, or nested too deeply")
        message = f"{name} is not a JSON Schema: at {where}, {reason[:MAX_PROBLEM_CHARS]}"
        raise AgentlsError("invalid_params", message) from None


def violations(schema: Json, value: Any) -> str:
    """What is wrong with `value`, in one line; empty if nothing is."""
    from itertools import islice

    from jsonschema.validators import validator_for
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    # An empty registry: by default, a remote $ref would be downloaded.
    validator = validator_for(schema)(schema, registry=Registry())
    try:
        problems = list(islice(validator.iter_errors(value), MAX_PROBLEMS))
    except Unresolvable as error:
        message = f"The schema refers to {error.ref}, which is not inside it."
        raise AgentlsError("invalid_params", message) from None
    except RecursionError:
        return "it is nested too deeply"
    return "; ".join(f"{p.json_path}: {p.message[:MAX_PROBLEM_CHARS]}" for p in problems)
