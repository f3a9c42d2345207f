"""Every model request goes through here, and so enters the ledger however it ends."""

from collections.abc import Awaitable

from agentls.models.model import Model
from agentls.models.types import Reply, Request
from agentls.turn.limits import check_limits
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage


class Meter:
    """A sink that shows nothing."""

    def __init__(self, turn: Turn, model: str) -> None:
        self._turn = turn
        self._model = model

    async def ask(self, model: Model, request: Request) -> Reply:
        request = await self._turn.setup.mask.request(request)
        account, used = self._turn.conversation.account, None
        account.begin_request(model.name, model.estimate(request))  # Sending need not wait for it.
        try:
            reply = await model.ask(request, self)
            used = reply.usage
        finally:
            await account.end_request(model.name, used)
        return reply

    def text(self, delta: str) -> Awaitable[None] | None:
        return None

    def reasoning(self, delta: str) -> None: ...

    def broke_off(self, usage: Usage) -> None:
        conversation = self._turn.conversation
        conversation.commit(conversation.account.count(self._model, usage))

    async def retry(self, attempt: int, delay: float, error: AgentlsError) -> None:
        """Raises if the attempts so far have reached a cap."""
        await self._turn.conversation.commit()  # The caps are checked against the stored ledger.
        await check_limits(self._turn)
