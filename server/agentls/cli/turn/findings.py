"""Findings as text, JSON or SARIF 2.1.0."""

from collections.abc import Sequence
from typing import get_args

from agentls.cli.session import Session
from agentls.cli.terminal.transcript import finding_lines
from agentls_protocol.editor import Severity
from agentls_protocol.findings import Finding, Findings

SEVERITIES = get_args(Severity)


def reaches(findings: Sequence[Finding], severity: str) -> list[Finding]:
    """Those of this severity or worse."""
    counted = SEVERITIES if severity == "any" else SEVERITIES[: SEVERITIES.index(severity) + 1]
    return [finding for finding in findings if finding.severity in counted]


def print_findings(
    session: Session, findings: list[Finding], form: str, *, complete: bool = True
) -> None:
    findings = sorted(findings, key=lambda finding: (finding.path, finding.line))
    if form == "text":
        session.out.show(line for finding in findings for line in finding_lines(finding))
        return
    if form == "json":
        document = Findings(findings=findings).to_json()
    else:
        from agentls.cli.turn.sarif import sarif

        document = sarif(findings, session.client.roots[0], complete=complete)
    session.print_json(document, indent=2)
