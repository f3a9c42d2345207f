"""The shape of `agents/NAME.yaml`. The fields' doc strings become the JSON Schema's help."""

import re
import shlex
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator
from pydantic.json_schema import SkipJsonSchema

from agentls.config.allowance import Allowance
from agentls.config.fields import (
    Bounded,
    Choice,
    CommaSeparated,
    OneOrMany,
    PositiveSeconds,
    ProfileName,
    ProfileNames,
    Seconds,
    Section,
    Size,
    Text,
    Texts,
    ToolNames,
    snake,
    snake_keys,
    to_seconds,
)
from agentls.config.hosts import to_hosts
from agentls_protocol.agents import Drain, Effort, Feature
from agentls_protocol.extensions import HookEvent
from agentls_protocol.usage import Limits
from agentls_protocol.wire import Json, Mode, Preset

MAX_TRIGGERS = 32
MAX_HOOKS = 128
MAX_SERVERS = 64
TOOL_EVENTS = ("before_tool", "after_tool", "tool_error")
GATES = ("before_turn", "before_request", "before_tool")
"""At these events a hook can refuse, so one that fails refuses too."""

Action = Literal["allow", "ask", "deny"]
Change = Literal["created", "modified", "deleted"]


class Rule(Section):
    """Exactly one of `allow`, `ask` and `deny` names a tool, `server/*` or `*`."""

    allow: Text | None = None
    """Run this tool without asking."""
    ask: Text | None = None
    """Ask before this tool runs."""
    deny: Text | None = None
    """Refuse this tool."""
    path: Text | None = None
    """Only for files that match this glob."""
    command: Text | None = None
    """Only for commands that start with these words."""
    host: Text | None = None
    """Only for this host."""
    source: SkipJsonSchema[Literal["user", "project"]] = "user"
    """Whose file it stands in. The loader sets it, since `extends` mixes the two."""

    @property
    def action(self) -> Action:
        return "deny" if self.deny else "ask" if self.ask else "allow"

    @property
    def tool(self) -> str:
        return self.deny or self.ask or self.allow or ""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if sum(name is not None for name in (self.allow, self.ask, self.deny)) != 1:
            raise ValueError("a rule has exactly one of `allow`, `ask` and `deny`")
        if self.tool != "*" and re.search(r"[*?\[,]", self.tool.removesuffix("/*")):
            raise ValueError("a rule names one tool, `server/*` or `*`")
        if sum(value is not None for value in (self.path, self.command, self.host)) > 1:
            raise ValueError("a rule has at most one of `path`, `command` and `host`")
        # Such a rule would never match, and a deny that never matches is a trap.
        if self.command and self.tool not in ("run_command", "*"):
            raise ValueError("`command` applies only to run_command")
        if self.command and not any(_words(self.command)):
            raise ValueError("`command` must be one or more words, with every quote closed")
        if self.host and self.allow == "run_command":
            raise ValueError("to let commands reach a host, list it in `sandbox.network`")
        if self.host and self.tool not in ("read_url", "run_command", "*"):
            raise ValueError("`host` applies only to read_url and run_command")
        if self.host and "/" in self.host:
            raise ValueError("`host` is a name such as example.com, not a URL")
        if self.path and (self.tool in ("run_command", "read_url") or "/" in self.tool):
            raise ValueError("`path` applies only to the file tools")
        return self


def _words(command: str) -> list[str]:
    try:
        return shlex.split(command)
    except ValueError:
        return []


class SandboxGrants(Section):
    network: Annotated[bool | list[str], BeforeValidator(to_hosts)] = []
    """Hosts that commands reach without asking, such as `*.example.com` or `localhost:5432`.

    `true` is the whole network, and `false` refuses every host without asking.
    """
    read: Texts = []
    """Further paths that commands may read."""
    write: Texts = []
    """Further paths that commands may write."""
    env: ToolNames = []
    """Names of variables that commands get although they look like secrets."""
    memory: Size | None = None
    """For one command with all its processes, such as `4GB`. By default 3/4 of the machine's."""
    processes: int | None = Field(default=None, ge=1, le=2**22)
    """Processes and threads of one command at a time. By default 8,192."""
    tmp: Size | None = None
    """The agent's /tmp together with a command's other temporary files. By default 16GB."""

    @property
    def allowance(self) -> Allowance:
        return Allowance(**self.model_dump(include={*Allowance._fields}, exclude_none=True))


class TriggerCaps(Section):
    runs_per_hour: int = Field(default=20, ge=0, le=10**6)
    """Runs in any hour."""
    tokens_per_day: int = Field(default=1_000_000, ge=0, le=10**12)
    """Tokens in a day."""
    cost_per_day: float = Field(default=2.0, ge=0, le=10**9)
    """US dollars in a day."""


class Trigger(Section):
    """With none of `files`, `contains`, `every` and `diagnostics`, it fires only by hand."""

    prompt: Text
    """What the agent is asked to do."""
    name: Text | None = None
    """Identifies it as `PROFILE/NAME`; by default, its number does."""
    files: Texts = []
    """Globs of the files to watch."""
    exclude: Texts = []
    """Globs of files to leave out."""
    changes: Annotated[list[Annotated[Change, Choice]], CommaSeparated] = [
        "created",
        "modified",
        "deleted",
    ]
    """The kinds of change that count."""
    contains: str | None = Field(default=None, min_length=1, max_length=1000)
    """A regular expression that a changed file must match."""
    every: PositiveSeconds | None = None
    """Fire at this interval: seconds, or a duration such as `30m`."""
    diagnostics: Literal["error", "warning"] | None = None
    """Fire on new diagnostics of this severity or worse. `true` means `error`."""
    debounce: Seconds = 0.5
    """How long changes must pause before it fires."""
    agent: Annotated[Literal["fresh", "continue"], Choice] = "fresh"
    """A new agent for each run, or one that continues."""
    caps: TriggerCaps = Field(default_factory=TriggerCaps)
    """What it may spend."""

    @field_validator("diagnostics", mode="before")
    @classmethod
    def _severity(cls, value: Any) -> Any:
        word = snake(str(value)).removesuffix("s")
        return {"true": "error", "false": None}.get(word, word)

    @field_validator("contains")
    @classmethod
    def _pattern(cls, value: str) -> str:
        try:
            re.compile(value)
        except (re.error, RecursionError, OverflowError) as error:
            raise ValueError(f"not a regular expression ({error})") from None
        return value


class Hook(Section):
    """Runs a `command`, or calls the `plugin` with this entry point's name."""

    event: Annotated[HookEvent, Choice]
    """When it runs."""
    command: Text | None = None
    """A shell command, run in the workspace with the event as JSON on its standard input."""
    plugin: Text | None = None
    """An entry point in the group `agentls.hooks`."""
    tool: Text | None = None
    """A glob on the tool's name. Separate several with `|`."""
    timeout: PositiveSeconds = 30
    """How long it may take."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.command is None) == (self.plugin is None):
            raise ValueError("a hook has either a `command` or a `plugin`")
        if self.tool and self.event not in TOOL_EVENTS:
            raise ValueError(f"`tool` applies only to the events {', '.join(TOOL_EVENTS)}")
        return self


class OAuthClient(Section):
    """Only for an authorization server that does not register clients by itself."""

    client_id: Text | None = None
    """Of the client that you registered."""
    client_secret: Text | None = None
    """Its secret, if it has one; best as `${VAR}`."""
    issuer: Text | None = None
    """The authorization server where it is registered. No other gets the secret."""
    callback_port: int | None = Field(default=None, ge=1, le=65_535)
    """For the redirect address `http://localhost:PORT/callback`."""
    scopes: Texts = []
    """In place of those that the server asks for."""


class McpServer(Section):
    """A `command` to start, or a `url` to connect to. `${VAR}` is taken from the environment."""

    type: Literal["stdio", "http", "sse"] | None = None
    """By default `stdio` for a command, `sse` for a URL that ends in /sse, else `http`."""
    command: Text | None = None
    """The program to start."""
    args: Annotated[list[str], Bounded, OneOrMany] = []
    """Its arguments."""
    env: dict[str, str] = {}
    """Its variables, beside a few basic ones such as PATH and HOME."""
    cwd: Text | None = None
    """The folder to start it in; by default the workspace."""
    url: Text | None = None
    """The address of a running server."""
    headers: dict[str, str] = {}
    """HTTP headers to send to it."""
    oauth: OAuthClient = Field(default_factory=OAuthClient)
    """How `agentls mcp login` signs in."""
    timeout: PositiveSeconds = 60
    """How long its start and each call may take."""
    include: ToolNames = ["*"]
    """Globs: offer only these of its tools."""
    exclude: ToolNames = []
    """Globs: leave these tools out."""
    rename: dict[str, Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]{0,63}$")]] = {}
    """By a tool's own name, the name that the model sees. Rules keep using its own."""

    @field_validator("type", mode="before")
    @classmethod
    def _transport(cls, value: Any) -> Any:
        return snake(str(value)).removeprefix("streamable").lstrip("_")

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.command is None) == (self.url is None):
            raise ValueError("an MCP server has either a `command` or a `url`")
        if self.type and (self.type == "stdio") != (self.url is None):
            raise ValueError(f"the type {self.type} needs a `{'command' if self.url else 'url'}`")
        if self.url and not re.match(r"https?://|\$\{", self.url, re.IGNORECASE):
            raise ValueError("`url` must start with http:// or https://")
        return self


class Compaction(Section):
    at: float = Field(default=0.8, gt=0, le=1)
    """The share of the context window that starts a compaction."""
    model: Text | None = None
    """The model that writes the summary; by default the agent's own."""


class Team(Section):
    profiles: ProfileNames
    """What teammates may be made from."""
    max_members: int = Field(default=8, ge=1, le=32)
    """How many teammates there may be."""


def _tidy_limits(value: Any) -> Any:
    """`Limits` is a wire type, which knows nothing of letter case or durations."""
    if not isinstance(value, dict):
        return value
    scopes = {scope: caps for scope, caps in snake_keys(value).items() if caps is not None}
    for scope, caps in scopes.items():
        if isinstance(caps, dict):
            caps = scopes[scope] = snake_keys(caps)
            if "seconds" in caps:
                caps["seconds"] = to_seconds(caps["seconds"])
    return scopes


TypedLimits = Annotated[Limits, BeforeValidator(_tidy_limits)]
Rules = Annotated[list[Rule], Bounded, OneOrMany]
Hooks = Annotated[list[Hook], Field(max_length=MAX_HOOKS), OneOrMany]
ServerName = Annotated[str, Field(pattern=r"^[^/*?\[\x00-\x1f]+$", max_length=100)]
Servers = Annotated[dict[ServerName, McpServer], Field(max_length=MAX_SERVERS)]


class Profile(Section):
    """A recipe for an agent."""

    name: str = Field(default="inline", min_length=1, max_length=200)
    """A file's name is its profile's name; only a profile given as an object needs this."""
    extends: ProfileName | None = None
    """The profile to build on."""
    description: str = ""
    """One line for lists."""
    policy: Annotated[Preset, Choice]
    """What the agent may do. Required, unless `extends` supplies it."""
    mode: Annotated[Mode, Choice] | None = None
    """`ask`, the default; `auto` edits and runs confined commands unasked; `plan` only plans."""
    instructions: str = ""
    """Added to the system prompt."""
    model: Text | None = None
    """Such as `anthropic:NAME`, `ollama:NAME`, `local`, or a name from `models`."""
    fallback_model: Text | None = None
    """Takes over while `model` is down."""
    image_model: Text | None = None
    """Offers `generate_image`, on a model of Gemini or OpenAI such as `openai:gpt-image-2`."""
    live_model: Text | None = None
    """The model that you talk with, such as `openai:gpt-realtime`."""
    effort: Annotated[Effort, Choice] | None = None
    """How much the model reasons."""
    model_settings: Json = {}
    """pydantic-ai's model settings, such as `temperature`."""
    features: Annotated[list[Annotated[Feature, Choice]], CommaSeparated] = []
    """Tools that the provider runs itself."""
    tools: ToolNames | None = None
    """Globs: offer only these tools."""
    enable: ToolNames = []
    """Tools that are off unless named."""
    disable: ToolNames = []
    """Globs: never offer these tools."""
    rules: Rules = []
    """Refine the policy by tool, path, command or host."""
    sandbox: SandboxGrants = Field(default_factory=SandboxGrants)
    """What sandboxed commands get beyond the workspace."""
    limits: TypedLimits = Field(default_factory=Limits)
    """Caps for a turn and for the whole agent."""
    compaction: Compaction = Field(default_factory=Compaction)
    """When and how a long history is summarised."""
    drain: Annotated[Drain, Choice] = "all"
    """How many queued steers or follow-ups enter at a time."""
    output_schema: Json | None = None
    """A JSON Schema that the answer must meet."""
    triggers: Annotated[list[Trigger], Field(max_length=MAX_TRIGGERS), OneOrMany] = []
    """What starts a turn without a person."""
    hooks: Hooks = []
    """Commands and plugins that run at events of the agent."""
    mcp_servers: Servers = {}
    """MCP servers for this profile, by name."""
    subagents: ProfileNames = []
    """Profiles that it may give a task to."""
    transfer: ProfileNames = []
    """Profiles that it may hand the conversation to."""
    team: Team | None = None
    """Let it lead a team."""
    board: bool = False
    """Offer the task board, which a lone agent can use as its plan."""
    draft: bool = False
    """Work on a private view of the files, and hand back one diff."""

    @field_validator("triggers")
    @classmethod
    def _distinct(cls, triggers: list[Trigger]) -> list[Trigger]:
        names = [trigger.name or str(number) for number, trigger in enumerate(triggers, 1)]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise ValueError(f"two triggers are named `{repeated[0]}`")
        return triggers
