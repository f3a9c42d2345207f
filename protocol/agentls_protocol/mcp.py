"""MCP servers: their state, signing in to them, and their resources."""

from typing import Literal

from pydantic import Field

from agentls_protocol.wire import Wire, WorkspaceRef


class McpServerInfo(Wire):
    name: str
    target: str
    """Its program or its host, without arguments, which may hold a key."""
    remote: bool
    state: Literal["running", "needs_login", "failed"]
    error: str | None = None
    profile: str | None = None
    """Set if only this profile has the server."""
    tools: int = 0
    prompts: int = 0
    resources: int = 0


class McpServers(Wire):
    servers: list[McpServerInfo]


class McpServerRef(WorkspaceRef):
    name: str = Field(max_length=100)


class McpLogin(Wire):
    url: str
    """To open in a browser on the daemon's machine, within five minutes."""


class McpResourceQuery(WorkspaceRef):
    query: str = Field(default="", max_length=1000)
    """Only those whose mention or name holds this."""


class McpResource(Wire):
    mention: str
    """`server:uri`. After an `@` in a prompt, it attaches the resource."""
    name: str
    description: str


class McpResources(Wire):
    resources: list[McpResource]
