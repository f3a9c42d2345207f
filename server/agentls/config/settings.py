"""The shape of `config.yaml`. The fields' doc strings become the JSON Schema's help."""

from typing import Annotated, Literal

from pydantic import Field

from agentls.config.fields import (
    Choice,
    PositiveSeconds,
    ProfileName,
    Seconds,
    Section,
    Text,
    Texts,
)
from agentls.config.profile import Hooks, Rules, Servers, TypedLimits
from agentls_protocol.usage import Limits
from agentls_protocol.wire import Mode

SandboxMode = Literal["auto", "external"]
Url = Annotated[str, Field(pattern=r"^(?i:https?)://\S+$")]


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    """Tokens sent."""
    output: float = Field(ge=0)
    """Tokens received."""
    cache_read: float | None = Field(default=None, ge=0)
    """Tokens read from the provider's cache."""
    cache_write: float | None = Field(default=None, ge=0)
    """Tokens written to it."""


class ModelEntry(Section):
    model: Text | None = None
    """The provider and model that this entry stands for; by default the entry's own name."""
    base_url: Url | None = None
    """The endpoint."""
    api_key_env: str | None = Field(default=None, pattern=r"^[A-Za-z_][A-Za-z0-9_]*$")
    """The name of the variable that holds the key, not the key itself."""
    context_window: int | None = Field(default=None, gt=0, le=10**9)
    """In tokens."""
    price: Price | None = None
    """For a model whose price is not known."""


class Retries(Section):
    attempts: int | None = Field(default=None, ge=1, le=100)
    """How often a model request is tried: by default 4 times, and 10 while the provider is busy."""
    first_delay: Seconds = 0.5
    """The wait before the first retry. Later waits grow."""
    max_wait: Seconds = 60
    """A longer `Retry-After` fails the request at once."""
    stall_timeout: PositiveSeconds = 300
    """A request fails when the provider sends nothing for this long."""


class WebSocket(Section):
    port: int = Field(ge=0, le=65_535)
    """The port to listen on."""
    host: Text = "127.0.0.1"
    """The address to listen on."""
    origins: Texts = []
    """The web origins that may connect."""
    certificate: Text | None = None
    """A PEM file, to serve TLS."""
    key: Text | None = None
    """The certificate's private key, if it is in a file of its own."""
    max_connections: int = Field(default=32, ge=1, le=10_000)
    """How many clients may be connected at once."""


class Daemon(Section):
    idle_timeout: Seconds = 900
    """The daemon exits after this long with no client and no running turn."""
    websocket: WebSocket | None = None
    """Serve the protocol over WebSocket too."""


class Settings(Section):
    """Settings for all agents."""

    model: Text | None = None
    """The model that an agent gets when nothing else names one."""
    image_model: Text | None = None
    """Offers `generate_image`, on a model of Gemini or OpenAI such as `openai:gpt-image-2`."""
    live_model: Text | None = None
    """The model that you talk with, when the profile names none."""
    models: dict[str, ModelEntry] = {}
    """Endpoints, context windows and prices, by a name of your choice. Not for a project."""
    profile: ProfileName | None = None
    """The profile that editors and `agentls run` start with. Not for a project."""
    mode: Annotated[Mode, Choice] | None = None
    """The mode of an agent whose profile and options name none. Not for a project."""
    retries: Retries = Field(default_factory=Retries)
    """How failed model requests are retried."""
    rules: Rules = []
    """Rules for every agent."""
    secrets: Texts = []
    """Globs of further secret files."""
    sandbox: Annotated[SandboxMode, Choice] = "auto"
    """`external`: commands count as confined, as in a container. Not for a project."""
    limits: TypedLimits = Field(default_factory=Limits)
    """Caps for a turn and for a whole agent."""
    hooks: Hooks = []
    """Hooks for every agent."""
    mcp_servers: Servers = {}
    """MCP servers for every agent, by name."""
    skills: Texts = []
    """Further folders of skills."""
    daemon: Daemon = Field(default_factory=Daemon)
    """The shared daemon. Not for a project."""
    otel_endpoint: Url | None = None
    """Send OpenTelemetry traces to this OTLP/HTTP address. Not for a project."""
