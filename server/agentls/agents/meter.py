"""Every model request goes through here, and so enters the ledger however it ends."""

from collections.abc import Awaitable

from agentls.agents.ledger import spend
from agentls.agents.limits import check_limits
from agentls.agents.turn import Turn
from agentls.models.model import Model
from agentls.models.types import Reply, Request
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage


class Meter:
    """A sink that shows nothing."""

    def __init__(self, turn: Turn, model: str) -> None:
        self._turn = turn
        self._model = model

    async def ask(self, model: Model, request: Request) -> Reply:
        request = await self._turn.setup.mask.request(request)
        agent = self._turn.agent
        agent.progress.sent = (model.name, model.estimate(request))
        agent.commit()  # The request need not wait for this.
        spent = []
        try:
            reply = await model.ask(request, self)
            spent.append(spend(agent, model.name, reply.usage))
        finally:
            agent.progress.sent = None
            await agent.commit(*spent)
        return reply

    def text(self, delta: str) -> Awaitable[None] | None:
        return None

    def reasoning(self, delta: str) -> None: ...

    def broke_off(self, usage: Usage) -> None:
        agent = self._turn.agent
        agent.commit(spend(agent, self._model, usage))

    async def retry(self, attempt: int, delay: float, error: AgentlsError) -> None:
        """Raises if the attempts so far have reached a cap."""
        await self._turn.agent.commit()  # The caps are checked against the stored ledger.
        await check_limits(self._turn)
