"""How teams, triggers, findings and tracing take part in a turn without a loop of their own."""

from collections.abc import Collection, Sequence
from typing import Any

from agentls.policy.access import Access
from agentls.tools.base import Tool
from agentls.turn.turn import Turn


class TurnExtension:
    tool_names: Collection[str] = ()
    """All that `tools` can return, so that rules may name them."""

    def tools(self, turn: Turn) -> Sequence[Tool[Any]]:
        """Asked before each request. The policy then filters them like any other."""
        return ()

    def instructions(self, turn: Turn, offered: Collection[str]) -> str:
        """Added to the system prompt. A later change reaches the model as a message."""
        return ""

    async def recap(self, turn: Turn) -> str:
        """What a summary of the history must carry word for word."""
        return ""

    async def check_limits(self, turn: Turn) -> None:
        """Before every model call. May end the turn with an `AgentlsError` of the kind `limit`."""

    async def before_request(self, turn: Turn) -> None:
        """May add notes."""

    def before_call(self, turn: Turn, access: Access) -> None:
        """A call has passed the gate and is about to run."""

    async def after_call(self, turn: Turn, access: Access) -> str:
        """The call has succeeded. Gives what to add to its result."""
        return ""

    async def before_end(self, turn: Turn) -> None:
        """The model has answered. Adding a note sends it back to work."""
