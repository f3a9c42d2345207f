"""Undo, redo, and the review of what agents have changed."""

from dataclasses import dataclass

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.supervisor.review import Review
from agentls.supervisor.undo import Undo
from agentls_protocol import changes, methods


@dataclass
class FileHandlers:
    _undo: Undo
    _review: Review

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
        return await self._review.net_change(await session.agent(params.agent_id), params)

    @handles(methods.AGENT_KEEP)
    async def keep(self, session: Session, params: changes.VerdictParams) -> changes.Reviewed:
        return await self._review.decide(await session.agent(params.agent_id), "keep", params)

    @handles(methods.AGENT_REVERT)
    async def revert(self, session: Session, params: changes.VerdictParams) -> changes.Reviewed:
        return await self._review.decide(await session.agent(params.agent_id), "revert", params)

    @handles(methods.AGENT_TAKE_BACK)
    async def take_back(self, session: Session, params: changes.TakeBackParams) -> changes.Reviewed:
        agent = await session.agent(params.agent_id)
        return await self._review.take_back(agent, params.decision_id)
