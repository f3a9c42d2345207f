"""Undo, redo, and what agents have changed."""

from __future__ import annotations

from typing import TYPE_CHECKING

from agentls.agents.undo import net_change, next_turn, undo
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


@handles(methods.UNDO_NEXT)
async def next_undo(session: Session, params: changes.NextUndoParams) -> changes.NextUndo:
    runtime, workspaces = session.runtime, session.workspace_uris(params.workspace)
    root = session.root(params.workspace)
    return await next_turn(runtime.db, runtime.files, workspaces, root, params)


@handles(methods.AGENT_DIFF)
async def agent_diff(session: Session, params: changes.NetChangeParams) -> changes.NetChange:
    return await net_change(await session.agent(params.agent_id), params)
