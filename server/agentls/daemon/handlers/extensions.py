"""Tools and hooks that clients run, and what editors know."""

from dataclasses import dataclass

from agentls.daemon.clients import Clients
from agentls.daemon.editor_knowledge import EditorKnowledge
from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.lifecycle import Lifecycle
from agentls_protocol import extensions, methods
from agentls_protocol.editor import DiagnosticsParams
from agentls_protocol.wire import Empty


@dataclass
class ExtensionHandlers:
    _lifecycle: Lifecycle
    _clients: Clients
    _knowledge: EditorKnowledge

    @handles(methods.TOOL_OFFER)
    async def offer(self, session: Session, params: extensions.OfferParams) -> Empty:
        agent = await session.agent(params.agent_id)
        await self._lifecycle.check_client_tools(params.tools or ())
        async with agent.claimed() as conversation:
            self._clients.providers[agent.id] = session
            await conversation.offer(params.tools, params.hooks)
        return Empty()

    @handles(methods.TOOL_PROGRESS)
    async def progress(self, session: Session, params: extensions.ToolProgressParams) -> None:
        turn = (await session.agent(params.agent_id)).turn
        if turn and (stream := turn.calls.get(params.call_id)):
            stream(params.text)

    @handles(methods.EDITOR_DIAGNOSTICS)
    async def diagnostics(self, session: Session, params: DiagnosticsParams) -> None:
        self._knowledge.take(session, params)
