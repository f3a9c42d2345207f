"""Undo, redo, and what agents have changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentls.agents.undo import undo
from agentls.daemon.handlers.table import handles
from agentls_protocol import changes, methods

if TYPE_CHECKING:
    from agentls.daemon.session import Session


@handles(methods.AGENT_UNDO)
async def undo_turn(session: Session, params: changes.UndoParams) -> changes.UndoResult:
    agent = await session.agent(params.agent_id)
    return await undo(agent, params, redo=False)


@handles(methods.AGENT_REDO)
async def redo_turn(session: Session, params: changes.UndoParams) -> changes.UndoResult:
    agent = await session.agent(params.agent_id)
    return await undo(agent, params, redo=True)
