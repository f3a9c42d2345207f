"""How teams, triggers, findings and tracing take part in turns without a loop of their own."""

from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Any

from agentls.policy.access import Access
from agentls.store.database import Write
from agentls.tools.base import Tool
from agentls_protocol.agents import TurnResult
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.agents.agent import Agent
    from agentls.agents.turn import Turn


class Extension:
    tool_names: Collection[str] = ()
    """All that `tools` can return, so that rules may name them."""

    def tools(self, turn: "Turn") -> Sequence[Tool[Any]]:
        """Asked before each request. The policy then filters them like any other."""
        return ()

    def instructions(self, turn: "Turn") -> str:
        """Added to the system prompt. Keep it stable, so that prompt caches hit."""
        return ""

    async def check_limits(self, turn: "Turn") -> None:
        """Before every model call. May end the turn with an `AgentlsError` of the kind `limit`."""

    async def before_request(self, turn: "Turn") -> None:
        """May add notes."""

    def before_call(self, turn: "Turn", access: Access) -> None:
        """A call has passed the gate and is about to run."""

    async def before_end(self, turn: "Turn") -> None:
        """The model has answered. Adding a note sends it back to work."""

    def ending(self, turn: "Turn", result: TurnResult) -> Sequence[Write]:
        """What to store together with the turn's end."""
        return ()

    def ended(self, turn: "Turn", result: TurnResult) -> None:
        """The end is stored, and the agent is idle."""

    def resumed(self, turn: "Turn") -> None:
        """A turn that an earlier process left open goes on."""

    async def cancelling(self, agent: "Agent") -> None:
        """Somebody cancels the agent and all its descendants."""

    def busy(self, agent: "Agent") -> bool:
        """Whether a turn is about to start for the agent or one of its descendants."""
        return False

    def observe(self, agent: "Agent", event: Json) -> None:
        """Sees each stored event. It must be quick, and must not raise."""

    async def aclose(self) -> None:
        """The daemon stops. Start no further turn."""
