"""Tools and hooks that a client runs itself."""

from typing import Annotated, Any, Literal

from pydantic import Field

from agentls_protocol.usage import Spending
from agentls_protocol.wire import AgentRef, Json, Params, Wire

HookEvent = Literal[
    "agent_start",
    "agent_end",
    "before_turn",
    "after_turn",
    "before_request",
    "after_request",
    "before_tool",
    "after_tool",
    "tool_error",
    "compaction",
    "stop",
]


class ClientTool(Params):
    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]{0,63}$")]
    description: str = Field(max_length=10_000)
    parameters: Json = Field(default_factory=lambda: {"type": "object", "properties": {}})
    """A JSON Schema of the arguments."""
    deferred: bool = False
    """The call is stored and waits for `tool/respond`, from any client."""
    timeout: float = Field(default=600, gt=0)


class ClientHook(Params):
    event: HookEvent
    tool: str | None = None
    """A glob on the tool's name."""
    timeout: float = Field(default=30, gt=0)


class OfferParams(AgentRef):
    tools: list[ClientTool] | None = Field(default=None, max_length=128)
    hooks: list[ClientHook] | None = Field(default=None, max_length=128)


class ToolCallParams(Wire):
    agent_id: str
    call_id: str
    tool: str
    args: Json


class ToolCallResult(Params):
    content: str
    is_error: bool = False
    usage: Spending | None = None


class ToolRespondParams(AgentRef, ToolCallResult):
    call_id: str


class ToolProgressParams(AgentRef):
    call_id: str
    text: str = Field(max_length=50_000)


class HookCall(Wire):
    """What a hook is told, whether it is a command, a client's callback or a plugin."""

    event: HookEvent
    agent_id: str
    workspace: str
    profile: str
    turn_id: str | None = None
    trigger: str | None = None
    state: Json
    tool: str | None = None
    args: Json | None = None
    text: str | None = None
    """The prompt, the model's reply, the tool's result or the summary, by event."""
    status: str | None = None


class HookReply(Params):
    """Empty to observe."""

    deny: str | None = None
    """Refuse the turn, request or call, for this reason."""
    args: Json | None = None
    """`before_tool`: use these arguments."""
    result: str | None = None
    """Stands for the tool's result, the model's reply or the summary."""
    prompt: str | None = None
    """`stop`: send the agent back to work with this. `before_turn`: add this to the prompt."""
    state: dict[str, Any] | None = None
    """Keys to set in the agent's state."""
    usage: Spending | None = None
