"""The shape of `config.yaml`."""

from typing import Literal

from pydantic import Field

from agentls.config.profile import Hook, McpServer, Rule, Section
from agentls_protocol.usage import Limits

SandboxMode = Literal["auto", "external"]


class Price(Section):
    """US dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = None
    cache_write: float | None = None


class ModelEntry(Section):
    model: str | None = None
    """The provider and model that this entry stands for; by default the entry's own name."""
    base_url: str | None = None
    api_key_env: str | None = None
    context_window: int | None = None
    price: Price | None = None


class Retries(Section):
    attempts: int = 4
    first_delay: float = 0.5
    max_wait: float = 60
    """A longer `Retry-After` fails the request at once."""


class WebSocket(Section):
    port: int
    host: str = "127.0.0.1"
    origins: list[str] = []
    certificate: str | None = None
    key: str | None = None
    max_connections: int = 32


class Daemon(Section):
    idle_timeout: float = 900
    websocket: WebSocket | None = None


class Settings(Section):
    model: str | None = None
    models: dict[str, ModelEntry] = {}
    retries: Retries = Retries()
    rules: list[Rule] = []
    secrets: list[str] = []
    """Globs of further secret files."""
    sandbox: SandboxMode = "auto"
    limits: Limits = Field(default_factory=Limits)
    hooks: list[Hook] = []
    mcp_servers: dict[str, McpServer] = {}
    skills: list[str] = []
    """Further folders of skills."""
    daemon: Daemon = Daemon()
    otel_endpoint: str | None = None
