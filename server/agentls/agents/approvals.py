"""Stored questions that hold a call. One keeps its id through a crash; its first answer wins."""

import asyncio
import sqlite3
from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING, Any

from agentls.agents.grants import remember
from agentls.agents.summaries import FAMILY, id_list
from agentls.policy.access import Remembered
from agentls.store.database import Database, Write, decode, encode
from agentls_protocol.approvals import Answer, Approval, ApprovalChanged, Scope
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import ApprovalRequested, ApprovalResolved, Event

if TYPE_CHECKING:
    from agentls.agents.agent import Agent
    from agentls.agents.turn import Turn

MAX_LISTED = 1000
_WITHDRAWN = "null"
"""Stored in place of an answer."""
_OUTDATED = "The files or the call changed since this was asked."


@dataclass(slots=True)
class Pending:
    approval: Approval
    call_key: str
    remember: Sequence[Remembered]
    answer: Answer | None = None
    answered: asyncio.Event = field(default_factory=asyncio.Event)
    prompting: asyncio.Task[None] | None = None


def read_pending(connection: sqlite3.Connection, agent_id: str) -> dict[str, Pending]:
    select = "SELECT data, call_key, remember FROM approvals WHERE agent_id = ? AND answer IS NULL"
    found = [_pending(*row) for row in connection.execute(select, (agent_id,)).fetchall()]
    return {pending.approval.approval_id: pending for pending in found}


async def list_pending(
    db: Database, workspaces: Collection[str], agent_id: str | None
) -> list[Approval]:
    select = (
        f"{FAMILY} SELECT data FROM approvals INDEXED BY approvals_pending WHERE answer IS NULL"
        " AND workspace IN (SELECT value FROM json_each(:workspaces))"
        f" AND (:agent IS NULL OR agent_id IN family) ORDER BY rowid LIMIT {MAX_LISTED}"
    )
    names = {"workspaces": id_list(workspaces), "agent": agent_id}
    rows = await db.read(lambda connection: connection.execute(select, names).fetchall())
    return [Approval.model_validate_json(data) for (data,) in rows]


async def ask(
    turn: "Turn", key: str, approval: Approval, grants: Sequence[Remembered], *, again: bool
) -> Answer:
    """Wait for an answer. `again`: an earlier process may have asked, and may have got one."""
    agent = turn.agent
    earlier = await _earlier(agent, key, approval) if again else None
    if earlier and earlier.answer:
        return earlier.answer
    pending = earlier or Pending(approval, key, grants)
    approval = pending.approval
    agent.pending[approval.approval_id] = pending
    try:
        await agent.commit(ApprovalRequested(**dict(approval)), _insert(agent, pending))
        with turn.paused():
            if approval.approval_id in agent.pending:
                _broadcast(agent, approval, pending=True)
                offer(turn, pending)
            await pending.answered.wait()
    finally:
        if pending.prompting:
            pending.prompting.cancel()
    assert pending.answer
    return pending.answer


def offer(turn: "Turn", pending: Pending) -> None:
    """Prompt the client that started the turn."""
    client, approval = turn.starter, pending.approval
    if not client or client.gone or approval.background or approval.kind == "deferred":
        return

    async def prompt() -> None:
        if (answer := await client.prompt(approval)) and approval.approval_id in turn.agent.pending:
            pending.prompting = None
            await respond(turn.agent, approval.approval_id, answer)

    if pending.prompting:
        pending.prompting.cancel()
    pending.prompting = turn.runtime.spawn(prompt())


async def respond(agent: "Agent", approval_id: str, answer: Answer) -> None:
    """The agent must be claimed."""
    if not (pending := agent.pending.get(approval_id)):
        raise AgentlsError("already_answered", "That approval was already answered or withdrawn.")
    _check(pending.approval, answer)
    writes = []
    # A host is asked about only once.
    scope: Scope | bool | None = answer.remember or any(g.host for g in pending.remember)
    if scope and answer.decision == "allow" and answer.args is None:
        writes.append(remember(agent, "agent" if scope is True else scope, pending.remember))
    stored = agent.commit(*_resolve(agent, pending, answer, answer.reason), *writes)
    # The call may go on at once: its start is stored after this, or not at all.
    pending.answer = answer
    pending.answered.set()
    agent.announce()
    await stored


def withdraw(agent: "Agent", reason: str, call_id: str | None = None) -> list[Event | Write]:
    """What to commit to end the pending approvals of one call, or of all."""
    ending = [p for p in agent.pending.values() if call_id in (None, p.approval.call_id)]
    return [part for pending in ending for part in _resolve(agent, pending, None, reason)]


def _resolve(
    agent: "Agent", pending: Pending, answer: Answer | None, reason: str | None
) -> list[Event | Write]:
    approval = pending.approval
    del agent.pending[approval.approval_id]
    row = (encode(answer.to_json()) if answer else _WITHDRAWN, approval.approval_id)
    _broadcast(agent, approval, pending=False)
    return [
        ApprovalResolved(
            turn_id=approval.turn_id,
            approval_id=approval.approval_id,
            decision=answer.decision if answer else "cancelled",
            reason=reason,
        ),
        lambda db: db.execute("UPDATE approvals SET answer = ? WHERE id = ?", row),
    ]


async def _earlier(agent: "Agent", key: str, now: Approval) -> Pending | None:
    """The approval of this call from before a restart, if it still describes the call."""
    rows = await agent.runtime.db.rows(
        "SELECT data, call_key, remember, answer FROM approvals"
        " WHERE agent_id = ? AND call_key = ? ORDER BY rowid DESC LIMIT 1",
        *(agent.id, key),
    )
    if not rows:
        return None
    found = _pending(*rows[0][:3])
    if rows[0][3] is None:
        if (held := agent.pending.get(found.approval.approval_id)) is None:
            return await _earlier(agent, key, now)  # It was answered while we read.
        found = held
    elif rows[0][3] == _WITHDRAWN:
        return None
    else:
        found.answer = Answer.model_validate_json(rows[0][3])
    # An amended text replaces the whole file, so no line of it may have changed.
    whole = bool(found.answer and found.answer.amended)
    refused = found.answer and found.answer.decision == "deny"
    if refused or _substance(found.approval, whole) == _substance(now, whole):
        return found
    if not found.answer:
        await agent.commit(*_resolve(agent, found, None, _OUTDATED))
    return None


def _substance(approval: Approval, whole: bool) -> Any:
    changes = [
        (
            c.uri,
            c.kind,
            c.new_path,
            whole and c.old_text,
            [(h.old_text, h.new_text) for h in c.hunks],
        )
        for c in approval.changes or ()
    ]
    return approval.args, approval.sandboxed, approval.needs_person, changes


def _check(approval: Approval, answer: Answer) -> None:
    changes = approval.changes or []
    hunks = {hunk.id for change in changes for hunk in change.hunks}
    problem = None
    if unknown := set(answer.hunks or ()) - hunks:
        problem = f"hunks: this approval has no hunk {min(unknown)}."
    elif paths := set(answer.amended or ()) - {change.path for change in changes}:
        problem = f"amended: this approval does not change {min(paths)[:200]!r}."
    elif approval.kind == "question" and answer.decision == "allow" and answer.answer is None:
        problem = "answer: a question needs one."
    if problem:
        raise AgentlsError("invalid_params", problem)


def _insert(agent: "Agent", pending: Pending) -> Write:
    grants = encode([asdict(grant) for grant in pending.remember])
    row = (pending.approval.approval_id, agent.id, agent.workspace_uri, pending.call_key, grants)
    data = encode(pending.approval.to_json())
    insert = "INSERT OR IGNORE INTO approvals VALUES (?, ?, ?, ?, NULL, ?, ?)"
    return lambda connection: connection.execute(insert, (*row, data))


def _pending(data: str, call_key: str, grants: str) -> Pending:
    remembered = [Remembered(**grant) for grant in decode(grants)]
    return Pending(Approval.model_validate_json(data), call_key, remembered)


def _broadcast(agent: "Agent", approval: Approval, *, pending: bool) -> None:
    if approval.kind != "deferred":
        changed = ApprovalChanged(approval=approval, pending=pending)
        agent.runtime.host.broadcast(agent.workspace, "approval/changed", changed)
