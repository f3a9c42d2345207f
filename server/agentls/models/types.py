"""What the turn loop and the model layer exchange. Nothing here imports pydantic-ai."""

from collections.abc import Awaitable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from agentls_protocol.agents import Effort, Feature
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage
from agentls_protocol.wire import Json


@dataclass(frozen=True, slots=True)
class Call:
    id: str
    """Unique within its reply."""
    name: str
    arguments: str
    """JSON as the model wrote it, so possibly broken."""


@dataclass(frozen=True, slots=True)
class Attachment:
    media_type: str
    data: str
    """Base64."""
    name: str | None = None


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant", "tool"]
    text: str
    attachments: tuple[Attachment, ...] = ()
    calls: tuple[Call, ...] = ()
    native: Json | None = None
    """A reply as pydantic-ai serialises it, with the reasoning that providers want back."""
    call_id: str | None = None
    """With `tool` and `is_error`, for a tool's result."""
    tool: str | None = None
    is_error: bool = False
    cache: dict[Any, Any] = field(default_factory=dict, compare=False, repr=False, init=False)
    """Converted forms, so that a long history is not converted again for each request."""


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


@dataclass(frozen=True, slots=True)
class Reply:
    message: Message
    usage: Usage
    cut_off: bool = False
    """The provider stopped at its output limit. Such a reply has no calls."""


class Sink(Protocol):
    """Told about a request while it runs."""

    def text(self, delta: str) -> Awaitable[object] | None:
        """The reply is read no further until the result is done."""

    def reasoning(self, delta: str) -> None: ...

    async def retry(self, attempt: int, delay: float, error: AgentlsError) -> None:
        """The request is sent again after `delay` seconds; what it streamed is void."""
