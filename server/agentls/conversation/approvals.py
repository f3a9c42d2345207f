"""Stored questions that hold a call. One keeps its id through a crash; its first answer wins."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from agentls.conversation.audience import Audience
from agentls.conversation.change import Commit, Part
from agentls.conversation.records import Identity
from agentls.conversation.store import approvals as store
from agentls.conversation.store import grants
from agentls.policy.access import Remembered
from agentls.store.database import Database
from agentls_protocol.approvals import Answer, Approval, Scope
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import ApprovalRequested, ApprovalResolved

_OUTDATED = "The files or the call changed since this was asked."


@dataclass(slots=True)
class Pending:
    approval: Approval
    call_key: str
    remember: Sequence[Remembered]
    answer: Answer | None = None
    answered: asyncio.Event = field(default_factory=asyncio.Event)


class Approvals:
    def __init__(
        self,
        db: Database,
        owner: Identity,
        rows: Iterable[store.Row],
        commit: Commit,
        audience: Audience,
    ) -> None:
        self._db = db
        self._owner = owner
        self._pending = {row.approval.approval_id: Pending(*row) for row in rows}
        self._resolving: dict[str, Approval] = {}
        self._commit = commit
        self._audience = audience

    @property
    def waiting(self) -> list[Approval]:
        return [pending.approval for pending in self._pending.values()]

    def awaits(self, approval_id: str) -> bool:
        return approval_id in self._pending

    async def grants(self) -> list[Remembered]:
        return await grants.of_agent(self._db, self._owner)

    async def request(
        self, key: str, approval: Approval, remember: Sequence[Remembered], *, again: bool
    ) -> Pending:
        """`again`: an earlier process may have asked, and the result may have its answer."""
        earlier = await self._earlier(key, approval) if again else None
        if earlier and earlier.answer:
            return earlier
        pending = earlier or Pending(approval, key, remember)
        approval = pending.approval
        self._pending[approval.approval_id] = pending
        row = store.Row(approval, pending.call_key, pending.remember)
        await self._commit(ApprovalRequested(**dict(approval)), store.insert(self._owner, row))
        if self.awaits(approval.approval_id):
            self._audience.approval_changed(approval, pending=True)
        return pending

    async def respond(self, approval_id: str, answer: Answer) -> None:
        if not (pending := self._pending.get(approval_id)):
            message = "That approval was already answered or withdrawn."
            raise AgentlsError("already_answered", message)
        _check(pending.approval, answer)
        parts = self._resolve(pending, answer, answer.reason)
        # A host is asked about only once.
        scope: Scope | bool | None = answer.remember or any(g.host for g in pending.remember)
        if scope and answer.decision == "allow" and answer.args is None:
            scope = "agent" if scope is True else scope
            parts.append(grants.remember(self._owner, scope, pending.remember))
        stored = self._commit(*parts)
        # The call may go on at once: its start is stored after this, or not at all.
        pending.answer = answer
        pending.answered.set()
        self._audience.changed()
        await stored

    def withdraw(self, reason: str, call_id: str | None = None) -> list[Part]:
        """What to commit to end the pending approvals of one call, or of all."""
        ending = [p for p in self._pending.values() if call_id in (None, p.approval.call_id)]
        return [part for pending in ending for part in self._resolve(pending, None, reason)]

    def resolution_stored(self, approval_id: str) -> None:
        if approval := self._resolving.pop(approval_id, None):
            self._audience.approval_changed(approval, pending=False)

    def _resolve(self, pending: Pending, answer: Answer | None, reason: str | None) -> list[Part]:
        approval = pending.approval
        del self._pending[approval.approval_id]
        self._resolving[approval.approval_id] = approval
        resolved = ApprovalResolved(
            turn_id=approval.turn_id,
            approval_id=approval.approval_id,
            decision=answer.decision if answer else "cancelled",
            reason=reason,
        )
        return [resolved, store.resolve(approval.approval_id, answer)]

    async def _earlier(self, key: str, now: Approval) -> Pending | None:
        """The approval of this call from before a restart, if it still describes the call."""
        if not (latest := await store.latest(self._db, self._owner.id, key)):
            return None
        row, answer = latest
        found = Pending(*row, answer) if answer else self._pending.get(row.approval.approval_id)
        if found is None:
            return await self._earlier(key, now)  # It was answered while we read.
        # An amended text replaces the whole file, so no line of it may have changed.
        whole = bool(found.answer and found.answer.amended)
        refused = found.answer and found.answer.decision == "deny"
        if refused or _substance(found.approval, whole) == _substance(now, whole):
            return found
        if not found.answer:
            await self._commit(*self._resolve(found, None, _OUTDATED))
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
    elif approval.host and approval.command and answer.args is not None:
        problem = "args: the command already runs. Allow or refuse its connection."
    elif approval.kind == "question" and answer.decision == "allow" and answer.answer is None:
        problem = "answer: a question needs one."
    elif approval.call_ids and answer.args is not None:
        problem = "args: this approval is for several calls. Use `hunks` or `amended`."
    elif approval.kind == "plan" and answer.decision == "allow":
        plan = (approval.args if answer.args is None else answer.args).get("plan")
        if not (isinstance(plan, str) and plan.strip()):
            problem = "args: an edited plan is text in `plan`."
        elif answer.mode == "plan":
            problem = "mode: a plan is accepted into `ask` or `auto`."
    if problem:
        raise AgentlsError("invalid_params", problem)
