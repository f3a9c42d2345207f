"""Approvals on a machine where nobody sits. An answer may reach the run on another worker."""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path

from agentls_fleet.state import Decision, Question
from agentls_fleet.worker.scrub import brief
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.events import Event, ToolStarted

MAX_DETAIL_CHARS = 20_000


class Asking:
    def __init__(self, folder: Path, decisions: Sequence[Decision]) -> None:
        self._folder = folder
        self._decisions = {decision.key: decision for decision in decisions}
        self._outside: set[str] = set()
        """The calls that touch files of the worker itself."""

    def observe(self, event: Event) -> None:
        inside = f"{self._folder.as_uri()}/"
        if isinstance(event, ToolStarted) and not all(
            f"{uri}/".startswith(inside) for uri in event.uris or ()
        ):
            self._outside.add(event.call_id)

    def consider(self, approval: Approval) -> Answer | Question:
        if self._leaves_the_clone(approval):
            reason = "A fleet's run stays in its clone and its sandbox, and gets no secrets."
            return Answer(decision="deny", reason=reason)
        detail = approval.host or approval.diff or json.dumps(approval.args, sort_keys=True)
        detail = detail.replace(str(self._folder), ".")
        if len(detail) > MAX_DETAIL_CHARS:
            return Answer(decision="deny", reason="This is too long to show. Do it in parts.")
        subject = json.dumps(["host" if approval.host else approval.tool, detail])
        key = hashlib.sha256(subject.encode()).hexdigest()[:32]
        asks = approval.kind == "question"
        if not (decided := self._decisions.get(key)):
            return Question(
                key=key,
                kind="question" if asks else "approval",
                title=brief(approval.title),
                reason=brief(approval.reason),
                detail=brief(detail, 2 * MAX_DETAIL_CHARS),
            )
        if decided.allow and asks:
            return Answer(decision="allow", answer=decided.text)
        return Answer(decision="allow" if decided.allow else "deny", reason=decided.text or None)

    def _leaves_the_clone(self, approval: Approval) -> bool:
        calls = approval.call_ids or [approval.call_id]
        unconfined = approval.command is not None and not approval.host and not approval.sandboxed
        lent = approval.command is not None and bool(approval.args.get("secrets"))
        return unconfined or lent or not self._outside.isdisjoint(calls)
