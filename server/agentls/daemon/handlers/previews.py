"""What a model would be sent."""

from dataclasses import dataclass

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.preview import Previews
from agentls_protocol import methods
from agentls_protocol.agents import CreateParams
from agentls_protocol.configuration import PromptPreview


@dataclass
class PreviewHandlers:
    _previews: Previews

    @handles(methods.PROFILE_PROMPT)
    async def prompt(self, session: Session, params: CreateParams) -> PromptPreview:
        return await self._previews.of(params, session.place(params.workspace), session)
