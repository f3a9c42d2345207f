"""Moves through the history tree."""

import sqlite3

from agentls.agents.agent import Agent
from agentls.agents.creation import require_idle
from agentls.agents.entries import ANCESTRY
from agentls.agents.event_store import stored_events
from agentls.agents.rounds import NOT_STARTED
from agentls.agents.undo import WAIT, undo_since
from agentls.models.types import Message
from agentls_protocol.changes import UndoResult
from agentls_protocol.control import EntryInfo, History, HistoryParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import HistoryMoved

_ROUNDING_SECONDS = 0.0005
"""Events tell their time to the millisecond."""


async def list_entries(agent: Agent, wish: HistoryParams) -> History:
    rows = await agent.runtime.db.rows(
        "SELECT id, nullif(parent_id, 0), turn_id, kind, substr(text, 1, 500) FROM entries"
        " WHERE agent_id = ? AND id > ? ORDER BY id LIMIT ?",
        *(agent.id, wish.after, wish.limit + 1),
    )
    names = ("entry_id", "parent_id", "turn_id", "kind", "text")
    entries = [EntryInfo(**dict(zip(names, row, strict=True))) for row in rows[: wish.limit]]
    return History(entries=entries, head=agent.progress.head or None, more=len(rows) > wish.limit)


def require_entry(agent: Agent, entry_id: int) -> None:
    if entry_id > agent.progress.entries:
        raise AgentlsError("not_found", f"The agent {agent.id} has no entry {entry_id}.")


def close_branch(agent: Agent) -> None:
    """A branch that starts in the middle of a round must not run the rest of it."""
    for call in agent.history.open_calls():
        message = Message("tool", NOT_STARTED, call_id=call.id, tool=call.name, is_error=True)
        agent.history.add("result", message, None, {"status": "not_started"})


async def rewind(agent: Agent, entry_id: int, *, undo_files: bool) -> list[UndoResult]:
    async with agent.controlled():
        require_idle(agent, WAIT)
        require_entry(agent, entry_id)
        undone, head = [], agent.progress.head
        if undo_files:
            left = await agent.runtime.db.scan(
                lambda db: _left_behind(db, agent.id, head, entry_id)
            )
            undone = await undo_since(agent, *left)
        await agent.runtime.files.outdate_views(agent.id, agent.id)
        await agent.move_head(entry_id)
        close_branch(agent)
        agent.progress.turn = None
        await agent.commit(HistoryMoved(head=agent.progress.head))
        agent.announce()
        return undone


def _left_behind(
    connection: sqlite3.Connection, agent_id: str, head: int, entry_id: int
) -> tuple[set[str], float]:
    """The turns with entries that a move to `entry_id` leaves, and when the two branches parted."""
    select = f"{ANCESTRY} SELECT id, turn_id, seq FROM branch"
    old, new = (
        set(connection.execute(select, {"agent": agent_id, "head": end, "stop": ""}))
        for end in (head, entry_id)
    )
    turns = {turn_id for _, turn_id, _ in old - new if turn_id}
    if not (parted := max((seq for _, _, seq in old & new), default=0)):
        return turns, 0
    times = (e["time"] for row, _ in stored_events(connection, agent_id, parted - 1) for e in row)
    return turns, next(times, 0) + _ROUNDING_SECONDS
