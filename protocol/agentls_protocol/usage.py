"""Tokens, money and their limits. Money is in US dollars."""

from typing import Literal

from pydantic import Field

from agentls_protocol.wire import AgentRef, Params, Wire, WorkspaceRef


class Usage(Wire):
    requests: int = 0
    input_tokens: int = 0
    """Cached tokens included."""
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    tool_calls: int = 0
    cost: float | None = None
    """Absent when no request had a known price."""
    unpriced_requests: int | None = None
    """Beside a `cost`: how many requests it leaves out, since their price is not known."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    @property
    def cached_share(self) -> float:
        """Of the input, from 0 to 1."""
        return self.cache_read_tokens / self.input_tokens if self.input_tokens else 0

    def __add__(self, other: "Usage") -> "Usage":
        unpriced = self.cost is None and other.cost is None
        left_out = sum(
            one.requests if one.cost is None else one.unpriced_requests or 0
            for one in (self, other)
        )
        return Usage(
            requests=self.requests + other.requests,
            input_tokens=self.input_tokens + other.input_tokens,
            output_tokens=self.output_tokens + other.output_tokens,
            cache_read_tokens=self.cache_read_tokens + other.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens + other.cache_write_tokens,
            tool_calls=self.tool_calls + other.tool_calls,
            cost=None if unpriced else (self.cost or 0) + (other.cost or 0),
            unpriced_requests=None if unpriced else left_out or None,
        )


class Context(Wire):
    """How full the model's context is."""

    tokens: int
    window: int | None = None
    """Absent when the model's window is not known."""


class Caps(Params):
    tokens: int | None = Field(default=None, ge=0)
    cost: float | None = Field(default=None, ge=0)
    requests: int | None = Field(default=None, ge=0)
    tool_calls: int | None = Field(default=None, ge=0)
    seconds: float | None = Field(default=None, ge=0)


class Limits(Params):
    """Checked before each model request. An agent's descendants count towards its limits."""

    turn: Caps = Field(default_factory=Caps)
    agent: Caps = Field(default_factory=Caps)


class UsageQuery(WorkspaceRef):
    by: Literal["turn", "agent", "trigger", "model", "day"] = "day"
    agent_id: str | None = None
    since: float | None = None
    """Unix time."""


class UsageRow(Wire):
    key: str
    usage: Usage


class UsageReport(Wire):
    rows: list[UsageRow]
    total: Usage


class Spending(Params):
    """What a tool or a hook spent elsewhere."""

    source: str = Field(max_length=200)
    """Takes the place of the model's name in reports."""
    input_tokens: int = Field(default=0, ge=0, le=10**12)
    output_tokens: int = Field(default=0, ge=0, le=10**12)
    cost: float | None = Field(default=None, ge=0, le=10**9)


class AddUsageParams(AgentRef, Spending):
    pass
