"""Agents and their turns."""

from typing import Any, Literal

from pydantic import Field

from agentls_protocol.approvals import Approval
from agentls_protocol.content import Content
from agentls_protocol.extensions import ClientHook, ClientTool
from agentls_protocol.usage import Context, Limits, Usage
from agentls_protocol.wire import (
    AgentRef,
    ErrorInfo,
    Json,
    Mode,
    Name,
    Params,
    Preset,
    Wire,
    WorkspaceRef,
)

TurnStatus = Literal["completed", "cancelled", "limited", "failed"]
AgentStatus = Literal["idle", "running", "waiting", "interrupted"]
Effort = Literal["none", "minimal", "low", "medium", "high", "xhigh"]
Feature = Literal["web_search", "url_context", "code_execution"]
Drain = Literal["one", "all"]


class Options(Params):
    """What a client may set over the agent's profile."""

    mode: Mode | None = None
    """`auto` edits and runs confined commands without asking; `plan` changes nothing."""
    model: str | None = None
    fallback_model: str | None = None
    effort: Effort | None = None
    model_settings: Json | None = None
    """pydantic-ai's model settings, such as `temperature`."""
    instructions: str | None = None
    """Replaces the profile's instructions."""
    extra_instructions: str | None = None
    tools: list[str] | None = None
    """Globs: offer only these of the profile's tools."""
    features: list[Feature] | None = None
    limits: Limits | None = None
    drain: Drain | None = None
    """How many queued steers or follow-ups enter at a time."""
    add_dirs: list[str] | None = Field(default=None, max_length=32)
    """URIs of folders that count as further roots. For an agent, not for one turn."""


class CreateParams(WorkspaceRef):
    policy: Preset | None = None
    profile: str | Json | None = None
    """A profile's name, or a profile as an object. With `policy`, the policy replaces its own."""
    agent_id: Name | None = None
    model: str | None = None
    name: str | None = Field(default=None, max_length=200)
    options: Options | None = None
    tools: list[ClientTool] | None = Field(default=None, max_length=128)
    hooks: list[ClientHook] | None = Field(default=None, max_length=128)
    draft: bool = False
    """Work on a private view of the files, to be merged with `draft/merge`."""


class Created(Wire):
    agent_id: str


class ResumeParams(AgentRef):
    work_done_token: int | str | None = None


class PromptParams(ResumeParams):
    content: Content
    options: Options | None = None
    """For this turn only."""
    output_schema: Json | None = None
    turn_id: Name | None = None
    """Makes it safe to send again: a turn that has this id is joined, or its result given."""


class TurnResult(Wire):
    turn_id: str
    status: TurnStatus
    text: str
    """The model's last message."""
    usage: Usage
    output: Any = None
    error: ErrorInfo | None = None
    """Why it failed, or which limit ended it."""
    unsaved: list[str] | None = None
    """Files whose edits are still only in an editor's buffer."""


class CancelParams(AgentRef):
    graceful: bool = False
    """Let the current round of tool calls finish."""


class AgentInfo(Wire):
    agent_id: str
    name: str
    workspace: str
    profile: str
    policy: Preset
    mode: Mode
    model: str | None = None
    status: AgentStatus
    """`waiting` for an answer or a client; `interrupted` until `agent/resume`."""
    step: str | None = None
    """What it is doing now."""
    outcome: TurnStatus | None = None
    """How its last turn ended."""
    parent_id: str | None = None
    trigger: str | None = None
    draft: bool = False
    microphone: bool | None = None
    """In a live conversation, whether the microphone is on. Absent outside one."""
    archived: bool = False
    usage: Usage
    context: Context | None = None
    """Absent before the first reply."""
    seq: int
    created_at: float
    updated_at: float


class ListParams(WorkspaceRef):
    query: str | None = Field(default=None, max_length=1000)
    """Words to find, in any order, in names, prompts and answers."""
    archived: bool = False
    """List the archived agents in place of the others."""
    parent_id: str | None = None
    limit: int = Field(default=200, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, le=10**9)


class LeftBehind(Wire):
    """A workspace whose folder is gone, and whose agents `workspace/adopt` can bring here."""

    workspace: str
    agents: int
    same_folder: bool
    """It had this folder's inode, as after a rename."""


class AdoptParams(WorkspaceRef):
    source: str
    """The URI that the folder had."""


class Adopted(Wire):
    agents: int


class Agents(Wire):
    agents: list[AgentInfo]
    """The most recently active first."""
    more: bool = False
    left_behind: list[LeftBehind] | None = None
    """On the first page of a plain list: what the first workspace may have been before a move."""


class AgentChanged(Wire):
    agent: AgentInfo
    deleted: bool = False


class SubscribeParams(AgentRef):
    after: int = Field(default=0, ge=0, le=2**53)


class Subscribed(Wire):
    seq: int
    """The last event replayed."""


class SnapshotParams(AgentRef):
    turns: int = Field(default=50, ge=1, le=1000)


class Snapshot(Wire):
    agent: AgentInfo
    events: list[Json]
    """The latest turns of the current branch, with their deltas merged."""
    earlier_turns: int
    approvals: list[Approval]
    options: Options
    seq: int
    """Subscribe after this to go on from the snapshot."""


class RenameParams(AgentRef):
    name: str = Field(min_length=1, max_length=200)


class ArchiveParams(AgentRef):
    archived: bool = True


class WaitParams(AgentRef):
    team: bool = False
    """Wait for its descendants too."""
    timeout: float | None = Field(default=None, gt=0)


class ConfigureParams(AgentRef):
    options: Options = Field(default_factory=Options)
    """Merged over the earlier ones. A field set to null goes back to the profile's value."""
    policy: Literal["read_only", "workspace_only"] | None = None
    """Replaces the agent's own, such as to let a `read_only` conversation make changes."""


class Cursors(Wire):
    cursors: dict[str, int]
    """By agent, the last `seq` that was sent."""
