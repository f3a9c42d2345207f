"""The shape of `agents/NAME.yaml`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from agentls_protocol.agents import Drain, Effort, Feature
from agentls_protocol.extensions import HookEvent
from agentls_protocol.usage import Limits
from agentls_protocol.wire import Json, Preset


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class Rule(Section):
    """Exactly one of `allow`, `ask` and `deny` names a tool, `server/*` or `*`."""

    allow: str | None = None
    ask: str | None = None
    deny: str | None = None
    path: str | None = None
    command: str | None = None
    host: str | None = None


class SandboxGrants(Section):
    network: bool = False
    read: list[str] = []
    write: list[str] = []
    env: list[str] = []
    """Names of variables that commands get although they look like secrets."""


class TriggerCaps(Section):
    runs_per_hour: int = Field(default=20, ge=0)
    tokens_per_day: int = Field(default=1_000_000, ge=0)
    cost_per_day: float = Field(default=2.0, ge=0)


class Trigger(Section):
    """With none of `files`, `contains`, `every` and `diagnostics`, it fires only by hand."""

    prompt: str
    name: str | None = None
    files: list[str] = []
    exclude: list[str] = []
    changes: list[Literal["created", "modified", "deleted"]] = ["created", "modified", "deleted"]
    contains: str | None = None
    """A regular expression that a changed file must match."""
    every: float | None = None
    """Seconds, or a duration such as `30m`."""
    diagnostics: Literal["error", "warning"] | None = None
    """Fire on new diagnostics of this severity or worse. `true` means `error`."""
    debounce: float = 0.5
    agent: Literal["fresh", "continue"] = "fresh"
    caps: TriggerCaps = TriggerCaps()


class Hook(Section):
    """Runs a `command`, or calls the `plugin` with this entry point's name."""

    event: HookEvent
    command: str | None = None
    plugin: str | None = None
    tool: str | None = None
    timeout: float = 30


class McpServer(Section):
    type: Literal["stdio", "http", "sse"] | None = None
    command: str | None = None
    args: list[str] = []
    env: dict[str, str] = {}
    url: str | None = None
    headers: dict[str, str] = {}
    timeout: float = 60
    include: list[str] = ["*"]
    exclude: list[str] = []
    rename: dict[str, str] = {}


class Compaction(Section):
    at: float = Field(default=0.8, gt=0, le=1)
    """The share of the context window that starts a compaction."""
    model: str | None = None


class Team(Section):
    profiles: list[str]
    """What teammates may be made from."""
    max_members: int = Field(default=8, ge=1, le=32)


class Profile(Section):
    name: str = "inline"
    extends: str | None = None
    description: str = ""
    policy: Preset
    instructions: str = ""
    model: str | None = None
    fallback_model: str | None = None
    effort: Effort | None = None
    model_settings: Json = {}
    features: list[Feature] = []
    tools: list[str] | None = None
    """Globs: offer only these tools."""
    enable: list[str] = []
    """Tools that are off unless named."""
    disable: list[str] = []
    rules: list[Rule] = []
    sandbox: SandboxGrants = SandboxGrants()
    limits: Limits = Field(default_factory=Limits)
    compaction: Compaction = Compaction()
    drain: Drain = "all"
    output_schema: Json | None = None
    triggers: list[Trigger] = []
    hooks: list[Hook] = []
    mcp_servers: dict[str, McpServer] = {}
    subagents: list[str] = []
    transfer: list[str] = []
    team: Team | None = None
    board: bool = False
    """Offer the task board, which a lone agent can use as its plan."""
    draft: bool = False
