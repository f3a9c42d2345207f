"""A finding, and when two are the same."""

from dataclasses import dataclass
from pathlib import Path

from agentls.findings.anchor import Anchor, Place
from agentls.workspace.disk.paths import shown
from agentls_protocol.editor import Severity
from agentls_protocol.findings import Finding


@dataclass(frozen=True, slots=True)
class Report:
    """What a reviewer said. This shape is a storage format."""

    agent_id: str
    profile: str
    reported_at: float
    severity: Severity
    message: str
    quote: str
    quoted: bool
    """The reviewer gave the quote; otherwise it is the line that was named."""
    fix: str | None
    line_text: str
    """The whole line on which the quote started."""

    def repeats(self, other: "Report") -> bool:
        """Of a dismissed one. A model seldom says or quotes the same thing in the same way."""
        one, two = _words(self.quote), _words(other.quote)
        overlap = one in two or two in one
        same_line = _words(self.line_text) == _words(other.line_text)
        if _words(self.message) == _words(other.message):
            return overlap or same_line
        return overlap and same_line and self.profile == other.profile


@dataclass(slots=True)
class Record:
    id: str
    workspace: Path
    path: Path
    report: Report
    place: Place
    dismissed: bool = False

    @property
    def anchor(self) -> Anchor:
        return Anchor(self.report.quote, self.report.fix, self.place)

    def finding(self) -> Finding:
        report = self.report
        return Finding(
            finding_id=self.id,
            agent_id=report.agent_id,
            profile=report.profile,
            path=shown([self.workspace], self.path),
            uri=self.path.as_uri(),
            line=self.place.line,
            end_line=self.place.line + report.quote.rstrip("\n").count("\n"),
            severity=report.severity,
            message=report.message,
            old=report.quote if report.quoted else None,
            new=report.fix,
        )


def _words(text: str) -> str:
    return " ".join(text.casefold().split())
