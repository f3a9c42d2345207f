"""What a reviewer found."""

from agentls_protocol.editor import Severity
from agentls_protocol.wire import Params, Wire, WorkspaceRef


class Finding(Wire):
    finding_id: str
    agent_id: str
    profile: str
    path: str
    uri: str
    line: int
    """From 1, in the text as it is now."""
    end_line: int
    severity: Severity
    message: str
    old: str | None = None
    """The quoted text, which starts on `line`."""
    new: str | None = None
    """The fix: what replaces `old`."""


class FindingQuery(WorkspaceRef):
    agent_id: str | None = None
    uri: str | None = None


class Findings(Wire):
    findings: list[Finding]


class FindingRef(Params):
    finding_id: str


class FindingsChanged(Findings):
    uri: str
    """`findings` are all that this file now has."""
