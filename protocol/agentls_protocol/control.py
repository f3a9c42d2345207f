"""Queues, branches, exports and state."""

from typing import Any, Literal

from pydantic import Field

from agentls_protocol.changes import UndoResult
from agentls_protocol.content import Block, Content
from agentls_protocol.wire import AgentRef, Json, Name, Preset, Wire, WorkspaceRef

QueueKind = Literal["steer", "follow_up"]
EntryKind = Literal["prompt", "steer", "follow_up", "note", "response", "result", "summary"]
StateScope = Literal["turn", "agent", "workspace"]


class EnqueueParams(AgentRef):
    content: Content


class Queued(Wire):
    item_id: str
    kind: QueueKind
    text: str
    """What was typed, up to 200,000 characters. Edit what `queue/hold` gives."""
    attachments: list[str] | None = None


class Queue(Wire):
    items: list[Queued]


class Attached(Wire):
    name: str
    block: Block


class Composed(Wire):
    """A user's message, whole, to be edited and sent again."""

    text: str
    attachments: list[Attached]


class TakenBack(Wire):
    messages: list[Composed]


class RecallParams(AgentRef):
    turn_id: str


class QueueItemRef(AgentRef):
    item_id: str


class EditQueuedParams(QueueItemRef):
    content: Content


class EntryInfo(Wire):
    entry_id: int
    parent_id: int | None = None
    turn_id: str | None = None
    kind: EntryKind
    text: str
    """The first 500 characters."""


class HistoryParams(AgentRef):
    after: int = Field(default=0, ge=0, le=2**53)
    limit: int = Field(default=1000, ge=1, le=10_000)


class History(Wire):
    entries: list[EntryInfo]
    """Of every branch, oldest first."""
    head: int | None = None
    more: bool = False


class RewindParams(AgentRef):
    entry_id: int = Field(ge=0, le=2**53)
    """The entry to continue from; 0 for the start."""
    undo_files: bool = False
    """Also undo the turns that are left behind."""


class Rewound(Wire):
    undone: list[UndoResult]


class ForkParams(AgentRef):
    entry_id: int | None = Field(default=None, ge=0, le=2**53)
    new_agent_id: Name | None = None


class ExportParams(AgentRef):
    format: Literal["json", "markdown"] = "json"


class Exported(Wire):
    text: str


class ImportParams(WorkspaceRef):
    text: str
    agent_id: Name | None = None
    policy: Preset | None = None
    profile: str | None = None
    """With neither this nor `policy`, the agent is `read_only`."""


class Compacted(Wire):
    tokens_before: int
    tokens_after: int


class State(Wire):
    turn: Json
    agent: Json
    workspace: Json


class SetStateParams(AgentRef):
    key: str = Field(min_length=1, max_length=200)
    value: Any = None
    """Null removes the key."""
    scope: StateScope = "agent"
