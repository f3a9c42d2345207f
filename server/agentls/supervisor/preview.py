"""What a new agent would send, with no request and no key."""

from collections.abc import Callable
from dataclasses import asdict, dataclass

from agentls.conversation.records import TurnRecord, new_id
from agentls.models.types import Request
from agentls.supervisor.agent import Agent
from agentls.supervisor.lifecycle import Lifecycle, Place
from agentls.supervisor.steps import TurnSteps
from agentls.turn.client import Client
from agentls.turn.prompt.preamble import new_preamble
from agentls.turn.prompt.sections import current_sections
from agentls.turn.turn import Turn
from agentls_protocol.agents import CreateParams, Options
from agentls_protocol.configuration import DescribedTool, PromptPreview
from agentls_protocol.errors import AgentlsError

_ANY_MODEL = "openai-chat:any"


@dataclass
class Previews:
    _lifecycle: Lifecycle
    _steps_of: Callable[[Agent, Turn], TurnSteps]

    async def of(self, wish: CreateParams, place: Place, client: Client) -> PromptPreview:
        """By way of a real agent, so that it cannot differ from what one sends."""
        agent = await self._lifecycle.create(wish, place)
        try:
            async with agent.controlled():
                try:
                    return await self._preview(agent, client, None)
                except AgentlsError as error:
                    if error.kind != "no_model":
                        raise
                return await self._preview(agent, client, Options(model=_ANY_MODEL))
        finally:
            await self._lifecycle.delete(agent, client.hello)

    async def _preview(
        self, agent: Agent, client: Client, options: Options | None
    ) -> PromptPreview:
        record = TurnRecord(turn_id=new_id("turn"), base=0, options=options)
        turn = Turn(agent.conversation, record, client, client)
        steps = self._steps_of(agent, turn)
        model = (await steps.setup()).model_name
        kit = await steps.kit(model)
        preamble = await new_preamble(kit, await current_sections(turn, kit))
        request = await kit.mask.request(Request(preamble.instructions, [], preamble.tools))
        return PromptPreview(
            model=None if options else model,
            instructions=request.instructions,
            tools=[DescribedTool(**asdict(tool)) for tool in request.tools],
        )
