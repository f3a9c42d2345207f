"""Stored questions that hold a tool call, and the grants that answers leave."""

from typing import Literal

from agentls_protocol.changes import FileChange
from agentls_protocol.wire import Json, Mode, Params, Wire

Decision = Literal["allow", "deny"]
Scope = Literal["agent", "workspace"]


class Approval(Wire):
    approval_id: str
    agent_id: str
    agent_name: str
    turn_id: str
    call_id: str
    kind: Literal["approval", "question", "deferred", "plan"] = "approval"
    """A `question` wants an `answer`, a `deferred` call `tool/respond`. A `plan` is `args.plan`."""
    call_ids: list[str] | None = None
    """Of several edits that are reviewed as one. It then has no `args`, only `changes`."""
    tool: str
    args: Json
    title: str
    """One line for a prompt; for a question, the question."""
    reason: str = ""
    """Why the policy asks."""
    diff: str | None = None
    changes: list[FileChange] | None = None
    command: str | None = None
    host: str | None = None
    """Where a connection would go. With `command`, that runs already and waits."""
    sandboxed: bool | None = None
    options: list[str] | None = None
    """Suggested answers to a question."""
    needs_person: bool = False
    """`--yes` and its like must not answer this."""
    can_remember: bool = False
    covers: str | None = None
    """What `remember` would allow, in words, such as "commands that start with `pytest`"."""
    offers_auto: bool = False
    """The mode `auto` would spare questions like this one."""
    background: bool = False
    """No client started this turn, so nobody is prompted."""


class ApprovalQuery(Params):
    agent_id: str | None = None
    """Only this agent and its descendants."""


class Approvals(Wire):
    approvals: list[Approval]


class Answer(Params):
    decision: Decision
    args: Json | None = None
    """Replaces the call's arguments, which then pass the gate again."""
    reason: str | None = None
    """A comment that reaches the model."""
    remember: Scope | bool | None = None
    """Allow calls like this one from now on. `true` means `agent`."""
    hunks: list[int] | None = None
    """The hunks to accept; all by default."""
    amended: dict[str, str] | None = None
    """By a change's `path`, the whole text to use in place of its `newText`."""
    mode: Mode | None = None
    """With `allow`, go on in this mode. A sub-agent's approval sets that of its first ancestor."""
    answer: str | None = None
    """The answer to a question."""


class RespondParams(Answer):
    approval_id: str


class ApprovalChanged(Wire):
    approval: Approval
    pending: bool


class Grant(Wire):
    grant_id: str
    scope: Scope
    agent_id: str | None = None
    tool: str
    path: str | None = None
    command: str | None = None
    host: str | None = None


class Grants(Wire):
    grants: list[Grant]


class GrantRef(Params):
    grant_id: str
