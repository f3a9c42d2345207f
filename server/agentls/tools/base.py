"""What a tool is. The gate calls `parse`, `access`, `plan` and `Plan.run`, in that order."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Generic, Literal, Protocol, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from agentls.config.loader import Configuration
from agentls.masking.mask import Mask
from agentls.models.types import Attachment, ToolSpec
from agentls.policy.access import Access, Remembered
from agentls.policy.policy import Policy
from agentls.tools.mending import mended
from agentls.workspace.files import Files
from agentls_protocol.approvals import Answer
from agentls_protocol.changes import FileChange
from agentls_protocol.events import ToolKind
from agentls_protocol.usage import Spending
from agentls_protocol.wire import Json, explain

A = TypeVar("A")
Ask = Callable[[str, list[str]], Awaitable[str]]
"""Puts a question with suggested answers to the user. Raises `Denied` if they give none."""


class ToolError(Exception):
    """A failed call. The message goes to the model, and names the likely fix."""


class Denied(Exception):
    """The policy, a hook or a person said no. The message goes to the model."""


class Notify(Protocol):
    def __call__(self, message: str, level: Literal["info", "warning"] = "warning", /) -> None: ...


class Args(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)


@dataclass(frozen=True, slots=True)
class ToolContext:
    agent_id: str
    turn_id: str
    call_id: str
    files: Files
    mask: Mask
    policy: Policy
    config: Configuration
    env: Mapping[str, str]
    """The environment of the client that the turn runs for."""
    output: Callable[[str], None]
    """Streams output or progress to clients. The gate bounds it."""
    set_step: Callable[[str | None], None]
    """Shows what the call is busy with, in place of its title. None brings that back."""
    permit: Callable[[Access], Awaitable[None]]
    """Puts a further access, such as a redirect, to the policy and the user, or raises."""
    ask: Ask
    notify: Notify
    """Tells the user, once a turn for each text. A job may do so after its call has ended."""
    grants: Callable[[], Awaitable[Sequence[Remembered]]]
    """What people have allowed this agent from now on."""


@dataclass(frozen=True, slots=True)
class ToolResult:
    text: str
    """The gate truncates it by the common rule."""
    is_error: bool = False
    diff: str | None = None
    attachments: tuple[Attachment, ...] = ()
    spent: Spending | None = None


@dataclass(frozen=True, slots=True)
class Plan:
    """A call that is ready to run. Making one changes nothing, and it may be made again."""

    run: Callable[[Answer], Awaitable[ToolResult]]
    """Gets the approver's answer, or a plain `allow` if nobody was asked."""
    changes: list[FileChange] = field(default_factory=list)
    diff: str | None = None
    question: str | None = None
    """Ask this whatever the policy says; `run` gets the answer."""
    options: list[str] | None = None
    deferred: bool = False
    """Wait for `tool/respond`; `run` gets its result as JSON in `Answer.answer`."""


class Tool(ABC, Generic[A]):
    name: str
    description: str
    kind: ToolKind = "other"
    """Consecutive `read` calls of one reply run concurrently."""
    concurrent: bool = False
    """Run beside its neighbours although it is no `read`."""
    resumable: bool = False
    """After a crash it is run again, because it finds its earlier work and repeats none."""
    listed: bool = True
    """If not, the model can call it but is not told of it."""

    @property
    def rule_name(self) -> str:
        return self.name

    @property
    @abstractmethod
    def spec(self) -> ToolSpec: ...

    @abstractmethod
    def parse(self, arguments: Json) -> A:
        """Validate the model's arguments, or raise `ToolError`."""

    def mend(self, arguments: Json) -> Json:
        """The arguments in the types that the schema names, where their meaning is plain."""
        result: Json = mended(arguments, self.spec.parameters)
        return result

    def equivalents(self, arguments: Json) -> list[tuple[str, Json]]:
        """The calls of other tools that this call stands for. Their hooks see it as those."""
        return []

    async def access(self, args: A, context: ToolContext) -> Access:
        """Resolve what the call touches, reading no content: the policy has not spoken yet."""
        return Access(self.rule_name, self.kind, self.name.replace("_", " ").capitalize())

    async def plan(self, args: A, context: ToolContext) -> Plan:
        """Tools with nothing to preview implement `run` and leave this alone."""
        return Plan(lambda answer: self.run(args, context))

    async def run(self, args: A, context: ToolContext) -> ToolResult:
        raise NotImplementedError


M = TypeVar("M", bound=Args)


class TypedTool(Tool[M]):
    """A tool whose arguments are a pydantic model."""

    args: type[M]

    @cached_property
    def spec(self) -> ToolSpec:
        return ToolSpec(self.name, self.description, _lean(self.args.model_json_schema()))

    def parse(self, arguments: Json) -> M:
        try:
            return self.args.model_validate(arguments)
        except ValidationError as error:
            known = ", ".join(self.args.model_fields) or "no arguments"
            raise ToolError(f"{explain(error)}. {self.name} takes: {known}.") from None


def _lean(schema: Json, definitions: Json | None = None) -> Json:
    """The schema without titles, defaults, nulls and references, which only cost tokens."""
    definitions = schema.get("$defs", definitions) or {}
    if "$ref" in schema:
        return _lean(definitions[schema["$ref"].rpartition("/")[2]], definitions)
    dropped = {"title", "default", "additionalProperties", "$defs", "anyOf"}
    lean: dict[str, Any] = {key: value for key, value in schema.items() if key not in dropped}
    choices = [_lean(c, definitions) for c in schema.get("anyOf", []) if c.get("type") != "null"]
    if choices:
        lean |= choices[0] if len(choices) == 1 else {"anyOf": choices}
    if "items" in lean:
        lean["items"] = _lean(lean["items"], definitions)
    if "properties" in lean:
        lean["properties"] = {k: _lean(v, definitions) for k, v in lean["properties"].items()}
    return lean
