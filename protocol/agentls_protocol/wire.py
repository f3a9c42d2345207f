"""The base of every wire type: snake_case in Python, camelCase in JSON."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

Json = dict[str, Any]
Preset = Literal["read_only", "workspace_only", "allow_all"]
Mode = Literal["ask", "auto", "plan"]
Reason = Literal["max_tokens", "refusal"]
Name = Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9_.:-]*$", max_length=128)]


class Wire(BaseModel):
    """Sent by the daemon. Readers ignore fields that they do not know."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        defer_build=True,
    )

    def to_json(self) -> Json:
        return self.model_dump(mode="json", exclude_none=True)


class Params(Wire):
    """Sent by a client. An unknown field is an error, so a misspelt limit cannot go unnoticed."""

    model_config = ConfigDict(extra="forbid")


class Empty(Wire):
    pass


class AgentRef(Params):
    agent_id: str


class WorkspaceRef(Params):
    workspace: str | None = None
    """A folder's URI. By default the client's first folder, or all of them for a list."""


class ErrorInfo(Wire):
    kind: str
    message: str
    reason: Reason | None = None
    """Set when the model itself stopped: at its output limit, or by refusing."""


def explain(error: ValidationError) -> str:
    """One line that names each wrong field, without echoing its value."""
    problems = error.errors(include_url=False, include_input=False)[:8]
    return "; ".join(
        f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}".removeprefix(": ")
        for problem in problems
    )
