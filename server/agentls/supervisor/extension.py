"""How teams, triggers and tracing follow agents from one turn to the next."""

from collections.abc import Sequence

from agentls.conversation.change import Part
from agentls.supervisor.agent import Agent
from agentls.turn.turn import Turn
from agentls_protocol.agents import TurnResult
from agentls_protocol.wire import Json


class SupervisorExtension:
    def ending(self, agent: Agent, turn: Turn, result: TurnResult) -> Sequence[Part]:
        """What to store together with the turn's end."""
        return ()

    def ended(self, agent: Agent, turn: Turn, result: TurnResult) -> None:
        """The end is stored, and the agent is idle."""

    def resumed(self, agent: Agent, turn: Turn) -> None:
        """A turn that an earlier process left open goes on."""

    async def cancelling(self, agent: Agent) -> None:
        """Somebody cancels the agent and all its descendants."""

    def busy(self, agent: Agent) -> bool:
        """Whether a turn is about to start for the agent or one of its descendants."""
        return False

    def tended(self) -> Sequence[Agent]:
        """The agents for whose families it goes on starting turns."""
        return ()

    def observe(self, agent: Agent, event: Json) -> None:
        """Sees each stored event. It must be quick, and must not raise."""

    async def aclose(self) -> None:
        """The daemon stops. Start no further turn."""
