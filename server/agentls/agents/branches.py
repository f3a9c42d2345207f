"""Moves through the history tree, and undoes what turns did to files."""

import sqlite3
import time
from collections.abc import Sequence

from agentls.agents.agent import Agent
from agentls.agents.creation import require_idle
from agentls.agents.entries import ANCESTRY
from agentls.agents.ledger import TURN_FAMILY
from agentls.agents.rounds import NOT_STARTED
from agentls.agents.summaries import id_list
from agentls.models.types import Message
from agentls_protocol.changes import UndoResult
from agentls_protocol.control import EntryInfo, History, HistoryParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import FilesReverted, HistoryMoved

MAX_TURNS_SEARCHED = 1000
_WAIT = "Wait for it, or cancel it."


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


def branch_turns(connection: sqlite3.Connection, agent_id: str, head: int) -> list[str]:
    """Oldest first."""
    rows = connection.execute(
        f"{ANCESTRY} SELECT turn_id FROM branch WHERE turn_id NOT NULL GROUP BY 1 ORDER BY min(id)",
        {"agent": agent_id, "head": head, "stop": ""},
    )
    return [turn_id for (turn_id,) in rows.fetchall()]


def close_branch(agent: Agent) -> None:
    """A branch that starts in the middle of a round must not run the rest of it."""
    for call in agent.history.open_calls():
        message = Message("tool", NOT_STARTED, call_id=call.id, tool=call.name, is_error=True)
        agent.history.add("result", message, None, {"status": "not_started"})


async def rewind(agent: Agent, entry_id: int, *, undo_files: bool) -> list[UndoResult]:
    async with agent.controlled():
        require_idle(agent, _WAIT)
        require_entry(agent, entry_id)
        undone, head = [], agent.progress.head
        if undo_files:
            old, new = await agent.runtime.db.scan(
                lambda db: [branch_turns(db, agent.id, end) for end in (head, entry_id)]
            )
            left = set(old) - set(new)
            for turn_id, family in await _candidates(agent, redo=False):
                if turn_id in left:
                    undone.append(await _revert(agent, turn_id, family, redo=False, preview=False))
        await agent.runtime.files.outdate_views(agent.id, agent.id)
        await agent.move_head(entry_id)
        close_branch(agent)
        agent.progress.turn = None
        await agent.commit(HistoryMoved(head=agent.progress.head))
        agent.announce()
        return undone


async def undo(agent: Agent, turn_id: str | None, *, redo: bool, preview: bool) -> UndoResult:
    async with agent.controlled():
        require_idle(agent, _WAIT)
        known = "SELECT 1 FROM turns WHERE id = ? AND agent_id = ?"
        if turn_id is not None and not await agent.runtime.db.rows(known, turn_id, agent.id):
            raise AgentlsError("not_found", f"The agent {agent.id} has no turn {turn_id[:200]!r}.")
        found = [one for one in await _candidates(agent, redo=redo) if turn_id in (None, one[0])]
        if not found:
            return UndoResult(changed=[], diff="", conflicts=[], unclear=[], uncaptured=[])
        result = await _revert(agent, *found[0], redo=redo, preview=preview)
        if result.changed and not preview:
            did = "restored your undone changes" if redo else "undid your changes"
            note = f"The user {did} to: {', '.join(result.changed[:100])}"
            agent.history.add("note", Message("user", note), None)
            await agent.commit()
        return result


async def _candidates(agent: Agent, *, redo: bool) -> list[tuple[str, list[str]]]:
    """The turns that changed files, the next in line first, each with the turns that it caused."""
    wanted = "NOT NULL ORDER BY undone_at DESC" if redo else "IS NULL ORDER BY first_seq DESC"

    def select(connection: sqlite3.Connection) -> dict[str, list[str]]:
        own = connection.execute(
            f"SELECT id FROM turns WHERE agent_id = ? AND undone_at {wanted} LIMIT ?",
            (agent.id, MAX_TURNS_SEARCHED),
        )
        caused = (
            f"{TURN_FAMILY} SELECT id FROM family JOIN turns USING (id)"
            " WHERE (undone_at NOT NULL) = :redo"
        )
        names = {"agent": agent.id, "redo": redo}
        return {
            turn: [row[0] for row in connection.execute(caused, names | {"turn": turn})]
            for (turn,) in own.fetchall()
        }

    families = await agent.runtime.db.scan(select)
    changed = await agent.runtime.files.changed_turns([t for f in families.values() for t in f])
    return [(turn, family) for turn, family in families.items() if changed.intersection(family)]


async def _revert(
    agent: Agent, turn_id: str, family: Sequence[str], *, redo: bool, preview: bool
) -> UndoResult:
    if busy := next((t for t in agent.runtime.running.values() if t.id in family), None):
        require_idle(busy.agent, _WAIT)
    result = await agent.runtime.files.revert(family, agent.roots, redo=redo, preview=preview)
    if not preview:
        values = (None if redo else time.time(), id_list(family))
        mark = "UPDATE turns SET undone_at = ? WHERE id IN (SELECT value FROM json_each(?))"
        await agent.commit(
            FilesReverted(reverted_turn_id=turn_id, redo=redo, changed=result.changed),
            lambda connection: connection.execute(mark, values),
        )
    return result.model_copy(update={"turn_id": turn_id})
