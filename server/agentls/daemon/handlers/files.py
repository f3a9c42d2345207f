"""Undo, redo, and what agents have changed."""

from dataclasses import dataclass

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.undo import Undo
from agentls_protocol import changes, methods


@dataclass
class FileHandlers:
    _undo: Undo

    @handles(methods.AGENT_UNDO)
    async def undo_turn(self, session: Session, params: changes.UndoParams) -> changes.UndoResult:
        agent = await session.agent(params.agent_id)
        return await self._undo.undo(agent, params, redo=False)

    @handles(methods.AGENT_REDO)
    async def redo_turn(self, session: Session, params: changes.UndoParams) -> changes.UndoResult:
        agent = await session.agent(params.agent_id)
        return await self._undo.undo(agent, params, redo=True)

    @handles(methods.UNDO_NEXT)
    async def next_undo(self, session: Session, params: changes.NextUndoParams) -> changes.NextUndo:
        workspaces = session.workspace_uris(params.workspace)
        root = session.root(params.workspace)
        return await self._undo.next_turn(workspaces, root, params)

    @handles(methods.AGENT_DIFF)
    async def agent_diff(
        self, session: Session, params: changes.NetChangeParams
    ) -> changes.NetChange:
        return await self._undo.net_change(await session.agent(params.agent_id), params)
