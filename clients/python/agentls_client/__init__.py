"""A typed async client for agentls."""

from agentls_client.agent import Agent
from agentls_client.client import Client
from agentls_client.hooks import hook
from agentls_client.talk import Talk
from agentls_client.tools import ToolCall, tool
from agentls_client.transports import daemon, stdio, streams, websocket
from agentls_client.turn import Turn
from agentls_protocol.errors import AgentlsError

__all__ = [
    "Agent",
    "AgentlsError",
    "Client",
    "Talk",
    "ToolCall",
    "Turn",
    "daemon",
    "hook",
    "stdio",
    "streams",
    "tool",
    "websocket",
]
