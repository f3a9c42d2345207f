"""The daemon's way back to an ACP client."""

from collections.abc import Callable
from typing import Literal

from agentls.transport.connection import Connection
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.configuration import TrustStatus
from agentls_protocol.editor import NativeOptions
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

OPTIONS = NativeOptions(triggers=False)
"""ACP has nowhere to show a trigger's turn or its findings."""


class AcpLink:
    def __init__(self, connection: Connection) -> None:
        self.listener: Callable[[str, Json], None] | None = None
        self._connection = connection

    def notify(self, method: str, params: Json) -> None:
        if self.listener:
            self.listener(method, params)

    async def request(self, method: str, params: Json) -> Json:
        raise AgentlsError("method_not_found", f"An ACP client cannot answer {method}.")

    async def drained(self) -> None:
        await self._connection.drained()

    async def prompt(self, approval: Approval) -> Answer | None:
        """A conversation asks from its events, so that it also asks for a turn that it loaded."""
        return None

    @property
    def is_native(self) -> bool:
        return False

    async def confirm_trust(self, status: TrustStatus) -> bool:
        """Clients can be set to grant every request, and that must not trust a project."""
        return False

    def show_message(self, level: Literal["info", "warning", "error"], message: str) -> None:
        self.notify("message", {"level": level, "message": message})
