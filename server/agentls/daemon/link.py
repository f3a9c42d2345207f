"""What a front end gives the daemon for each client."""

from typing import Literal, Protocol

from agentls.turn.client import Hello
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.configuration import TrustStatus
from agentls_protocol.wire import Json

__all__ = ["Hello", "Link"]


class Link(Protocol):
    """The way back to one client."""

    def notify(self, method: str, params: Json) -> None:
        """Queue a notification of the method table. Never blocks or raises; `params` is shared."""

    async def request(self, method: str, params: Json) -> Json:
        """Send a request of the method table. Raises `AgentlsError`; cancelling withdraws it."""

    async def drained(self) -> None:
        """Wait until the client has room for more."""

    async def prompt(self, approval: Approval) -> Answer | None:
        """Ask the person whose turn this is. None leaves the approval pending."""

    @property
    def is_native(self) -> bool:
        """The client knows this protocol, and offers by itself what others must be told of."""

    async def confirm_trust(self, status: TrustStatus) -> bool: ...

    def show_message(self, level: Literal["info", "warning", "error"], message: str) -> None: ...
