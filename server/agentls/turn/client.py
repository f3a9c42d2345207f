"""What a turn knows of the client that it runs for."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from agentls.config.profile import McpServer
from agentls.config.settings import SandboxMode
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.wire import Json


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
