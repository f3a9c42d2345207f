"""What agents need from the daemon that holds them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from agentls.config.profile import McpServer
from agentls.config.settings import SandboxMode
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.wire import Json, Wire

if TYPE_CHECKING:
    from agentls.agents.agent import Agent


@dataclass(frozen=True, slots=True)
class Hello:
    """The flags and environment of the process that a client started. Held in memory only."""

    cwd: Path
    env: dict[str, str] = field(repr=False)
    model: str | None = None
    sandbox: SandboxMode | None = None
    config_dir: Path | None = None
    mcp_servers: Mapping[str, McpServer] = field(default_factory=dict, repr=False)


class Client(Protocol):
    hello: Hello
    gone: bool

    async def request(self, method: str, params: Json) -> Json: ...

    async def prompt(self, approval: Approval) -> Answer | None: ...


class Host(Protocol):
    def latest_client(self, workspace: Path) -> Client | None: ...

    async def next_client(self, workspace: Path) -> Client:
        """The latest one attached, as soon as there is any."""

    def provider(self, agent_id: str) -> Client | None:
        """The client that runs this agent's client tools and hooks."""

    def publish(self, agent: "Agent", event: Json) -> None:
        """Send a stored event to those who follow the agent."""

    def broadcast(self, workspace: Path, method: str, params: Wire) -> None: ...

    def warn(self, workspace: Path, message: str) -> None:
        """Show a message in every client of the workspace."""
