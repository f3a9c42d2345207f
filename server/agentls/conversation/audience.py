"""Who hears of a conversation's changes."""

from typing import Protocol

from agentls_protocol.approvals import Approval
from agentls_protocol.wire import Json


class Audience(Protocol):
    def publish(self, event: Json) -> None:
        """The event is stored."""

    def approval_changed(self, approval: Approval, *, pending: bool) -> None: ...

    def changed(self) -> None:
        """Something that lists of agents show is different now."""
