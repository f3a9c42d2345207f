"""The stored facts about an agent. Each is sent flat, as the params of `agent/event`."""

from typing import Any, Literal

from agentls_protocol.agents import Options, TurnResult
from agentls_protocol.approvals import Approval
from agentls_protocol.changes import ReviewAction
from agentls_protocol.control import Queued, StateScope
from agentls_protocol.findings import Finding
from agentls_protocol.teams import Mail, Task
from agentls_protocol.usage import Context, Usage
from agentls_protocol.wire import ErrorInfo, Json, Wire

ToolKind = Literal["read", "edit", "command", "network", "mcp", "other"]
ToolStatus = Literal["ok", "error", "denied", "interrupted", "not_started", "unknown"]


class Event(Wire):
    type: str
    agent_id: str = ""
    seq: int = 0
    turn_id: str | None = None
    time: float = 0


class TurnStarted(Event):
    type: Literal["turn.started"] = "turn.started"
    text: str
    """The prompt's text."""
    attachments: list[str] | None = None
    parent_entry_id: int = 0
    """Rewind to this to go back to before the turn."""
    model: str
    agent_name: str
    parent_id: str | None = None
    """The agent that started this one."""
    trigger: str | None = None


class TurnResumed(Event):
    """An interrupted turn goes on. Text that no `request.ended` closed is void."""

    type: Literal["turn.resumed"] = "turn.resumed"


class TurnEnded(Event, TurnResult):
    type: Literal["turn.ended"] = "turn.ended"
    turn_id: str


class TextDelta(Event):
    """Deltas merged for a slow client carry the `seq` of the last."""

    type: Literal["text.delta"] = "text.delta"
    text: str


class ReasoningDelta(Event):
    type: Literal["reasoning.delta"] = "reasoning.delta"
    text: str


class RequestEnded(Event):
    """The model finished one reply."""

    type: Literal["request.ended"] = "request.ended"
    model: str
    usage: Usage
    entry_id: int
    context: Context | None = None


class RequestRetried(Event):
    """A request failed and is sent again. The text that it streamed is void."""

    type: Literal["request.retry"] = "request.retry"
    attempt: int
    delay: float
    model: str
    """The model to be asked next; the fallback once it takes over."""
    error: ErrorInfo


class ToolStarted(Event):
    type: Literal["tool.started"] = "tool.started"
    call_id: str
    tool: str
    args: Json
    title: str
    kind: ToolKind
    uris: list[str] | None = None


class ToolOutput(Event):
    """A running tool's output or progress."""

    type: Literal["tool.output"] = "tool.output"
    call_id: str
    text: str


class ToolEnded(Event):
    type: Literal["tool.ended"] = "tool.ended"
    call_id: str
    tool: str
    status: ToolStatus
    output: str
    """What the model was told."""
    diff: str | None = None
    """What really landed."""


class ApprovalRequested(Event, Approval):
    type: Literal["approval.requested"] = "approval.requested"
    agent_id: str
    turn_id: str


class ApprovalResolved(Event):
    type: Literal["approval.resolved"] = "approval.resolved"
    approval_id: str
    decision: Literal["allow", "deny", "cancelled"]
    reason: str | None = None


class MessageAdded(Event):
    """Something entered the conversation during a turn."""

    type: Literal["message.added"] = "message.added"
    kind: Literal["steer", "follow_up", "note"]
    text: str
    attachments: list[str] | None = None


class Notice(Event):
    """Something that the user should know."""

    type: Literal["notice"] = "notice"
    level: Literal["info", "warning"] = "warning"
    message: str


class QueueChanged(Event):
    type: Literal["queue.changed"] = "queue.changed"
    items: list[Queued]
    """The first that wait, up to 16,000 characters in all."""
    more: int | None = None
    """How many others wait. `queue/list` has them all."""


class HistoryMoved(Event):
    """The agent went to another branch. Take a new snapshot."""

    type: Literal["history.moved"] = "history.moved"
    head: int


class HistoryCompacted(Event):
    type: Literal["history.compacted"] = "history.compacted"
    tokens_before: int
    tokens_after: int
    cleared: bool | None = None
    """Old tool output was cleared, and nothing was summarised."""


class FilesReverted(Event):
    type: Literal["files.reverted"] = "files.reverted"
    reverted_turn_id: str
    redo: bool
    changed: list[str]
    summary: str | None = None
    """As in the result, which also says what was left alone."""


class ChangesReviewed(Event):
    """The user kept or reverted a part of the net change, or took that back."""

    type: Literal["changes.reviewed"] = "changes.reviewed"
    action: ReviewAction
    paths: list[str]
    """The first 100."""
    summary: str


class Configured(Event):
    type: Literal["agent.configured"] = "agent.configured"
    options: Options


class StateChanged(Event):
    type: Literal["state.changed"] = "state.changed"
    scope: StateScope
    key: str
    value: Any = None


class FindingsReported(Event):
    type: Literal["findings.reported"] = "findings.reported"
    findings: list[Finding]


class ChildStarted(Event):
    type: Literal["child.started"] = "child.started"
    child_id: str
    name: str
    profile: str


class Transferred(Event):
    type: Literal["agent.transferred"] = "agent.transferred"
    source: str
    target: str


class MailSent(Event):
    """Stored with the team's lead."""

    type: Literal["mail.sent"] = "mail.sent"
    mail: Mail


class TaskChanged(Event):
    """Stored with the team's lead."""

    type: Literal["task.changed"] = "task.changed"
    task: Task


EVENTS: dict[str, type[Event]] = {
    event.model_fields["type"].default: event for event in Event.__subclasses__()
}
