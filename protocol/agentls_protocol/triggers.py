"""What starts a turn without a person."""

from pydantic import Field

from agentls_protocol.usage import Usage
from agentls_protocol.wire import Wire, WorkspaceRef


class TriggerRun(Wire):
    agent_id: str
    started_at: float
    status: str
    """`running`, `interrupted`, or how the turn ended."""
    cause: str


class TriggerInfo(Wire):
    trigger_id: str
    """`PROFILE/NAME`, or `PROFILE/N` for the Nth trigger when it has no name."""
    workspace: str
    profile: str
    description: str
    paused: bool
    blocked: str | None = None
    """The cap that holds it back now."""
    runs_last_hour: int
    usage_today: Usage
    last_runs: list[TriggerRun]
    """The newest first."""


class Triggers(Wire):
    triggers: list[TriggerInfo]
    active: bool | None = None
    """In `trigger/changed`: the workspace has triggers that run."""


class TriggerRef(WorkspaceRef):
    trigger_id: str


class FireParams(TriggerRef):
    paths: list[str] = Field(default_factory=list, max_length=1000)


class ExplainParams(WorkspaceRef):
    path: str
    trigger_id: str | None = None


class Explanation(Wire):
    trigger_id: str
    fires: bool
    """Whether a change to the path would start a run now."""
    reason: str
    last: str | None = None
    """What became of the path's last change."""


class Explanations(Wire):
    explanations: list[Explanation]
