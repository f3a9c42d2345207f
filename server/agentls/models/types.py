"""What the turn loop and the model layer exchange. Nothing here imports pydantic-ai."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import takewhile
from typing import Any, Literal, Protocol

from agentls_protocol.agents import Effort, Feature
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage
from agentls_protocol.wire import Json

Role = Literal["user", "assistant", "tool"]


@dataclass(frozen=True, slots=True)
class _Part:
    native: Json | None = field(default=None, compare=False, repr=False, kw_only=True)
    """Ids and signatures, as pydantic-ai spells them. Only the model that wrote them gets them."""


@dataclass(frozen=True, slots=True)
class Text(_Part):
    text: str


@dataclass(frozen=True, slots=True)
class Reasoning(_Part):
    """A step that only its author is sent again: a thought, or a provider's own tool at work."""

    text: str


@dataclass(frozen=True, slots=True)
class Call(_Part):
    id: str
    """Unique within its reply."""
    name: str
    arguments: str
    """JSON as the model wrote it, so possibly broken."""


@dataclass(frozen=True, slots=True)
class Attachment(_Part):
    media_type: str
    data: str
    """Base64."""
    name: str | None = None


Part = Text | Reasoning | Call | Attachment


@dataclass(frozen=True, slots=True, init=False)
class Message:
    """Give its `parts`, or else its text, attachments and calls, which then stand in that order."""

    role: Role
    parts: tuple[Part, ...]
    native: Json | None
    """For a reply with native parts: its `origin`, and pydantic-ai's `response` less the parts."""
    call_id: str | None
    """With `tool` and `is_error`, for a tool's result."""
    tool: str | None
    is_error: bool
    cache: dict[Any, Any] = field(compare=False, repr=False, init=False)
    """Converted forms, so that a long history is not converted again for each request."""

    def __init__(
        self,
        role: Role,
        text: str = "",
        attachments: Sequence[Attachment] = (),
        calls: Sequence[Call] = (),
        *,
        parts: Sequence[Part] = (),
        native: Json | None = None,
        call_id: str | None = None,
        tool: str | None = None,
        is_error: bool = False,
    ) -> None:
        if parts and (text or attachments or calls):
            raise TypeError("A message takes its parts, or its text, attachments and calls.")
        assign = partial(object.__setattr__, self)
        assign("role", role)
        assign("parts", tuple(parts) or (*([Text(text)] if text else ()), *attachments, *calls))
        assign("native", native)
        assign("call_id", call_id)
        assign("tool", tool)
        assign("is_error", is_error)
        assign("cache", {})

    @property
    def text(self) -> str:
        return "".join([part.text for part in self.parts if isinstance(part, Text)])

    @property
    def calls(self) -> tuple[Call, ...]:
        return tuple([part for part in self.parts if isinstance(part, Call)])

    @property
    def attachments(self) -> tuple[Attachment, ...]:
        return tuple([part for part in self.parts if isinstance(part, Attachment)])

    def map_text(self, change: Callable[[str], str]) -> "Message":
        """With each text and each call's arguments changed. Reasoning is signed, so it stays."""
        parts = tuple(
            replace(part, text=change(part.text))
            if isinstance(part, Text)
            else replace(part, arguments=change(part.arguments))
            if isinstance(part, Call)
            else part
            for part in self.parts
        )
        return self if parts == self.parts else replace(self, parts=parts)

    def with_text(self, text: str) -> "Message":
        """The same message, with `text` in the place of all its text."""
        parts: list[Part] = [part for part in self.parts if not isinstance(part, Text)]
        for place, part in enumerate(self.parts):
            if isinstance(part, Text):
                # Citations are about the old words, and would give them away.
                native = {k: v for k, v in (part.native or {}).items() if k != "citations"}
                parts.insert(place, Text(text, native=native or None))
                break
        else:
            thoughts = takewhile(lambda part: isinstance(part, Reasoning), parts)
            parts.insert(len(list(thoughts)), Text(text))
        return replace(self, parts=tuple(parts))


@dataclass(frozen=True, slots=True)
class ToolSpec:
    name: str
    description: str
    parameters: Json


@dataclass(frozen=True, slots=True)
class Request:
    instructions: str
    messages: Sequence[Message]
    tools: Sequence[ToolSpec] = ()
    settings: Json = field(default_factory=dict)
    effort: Effort | None = None
    features: Sequence[Feature] = ()
    cache_key: str = ""
    """The same for requests that share a prefix."""
    has_fallback: bool = False
    """Another model stands ready, so a busy provider is not waited out."""


@dataclass(frozen=True, slots=True)
class Reply:
    message: Message
    usage: Usage
    cut_off: bool = False
    """The provider stopped at its output limit. Such a reply has no calls."""
    cut_calls: Sequence[str] = ()
    """The tools of the calls that it lost by that."""


class Sink(Protocol):
    """Told about a request while it runs."""

    def text(self, delta: str) -> Awaitable[object] | None:
        """The reply is read no further until the result is done."""

    def reasoning(self, delta: str) -> None: ...

    def broke_off(self, usage: Usage) -> None:
        """An attempt that the provider may bill gave no reply. `usage` may be an estimate."""

    async def retry(self, attempt: int, delay: float, error: AgentlsError) -> None:
        """The request is sent again after `delay` seconds; what it streamed is void."""
