"""Findings as a SARIF 2.1.0 log, which code hosts show on a pull request."""

from collections.abc import Sequence
from pathlib import Path

from agentls_protocol import __version__
from agentls_protocol.findings import Finding
from agentls_protocol.wire import Json

SCHEMA = "https://json.schemastore.org/sarif-2.1.0.json"
BASE = "%SRCROOT%"


def sarif(findings: Sequence[Finding], root: Path, *, complete: bool) -> Json:
    """Paths are relative to the top of the repository, where a code host looks for them."""
    root = root.resolve()
    top = next((folder for folder in (root, *root.parents) if (folder / ".git").exists()), root)
    base = top.as_uri().removesuffix("/") + "/"
    rules = [
        {"id": profile, "shortDescription": {"text": f"Reported by the {profile} profile"}}
        for profile in sorted({finding.profile for finding in findings})
    ]
    run = {
        "tool": {"driver": {"name": "agentls", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": complete}],
        "originalUriBaseIds": {BASE: {"uri": base}},
        "results": [_result(finding, base) for finding in findings],
    }
    return {"$schema": SCHEMA, "version": "2.1.0", "runs": [run]}


def _result(finding: Finding, base: str) -> Json:
    artifact = {"uri": finding.uri}
    if finding.uri.startswith(base):
        artifact = {"uri": finding.uri.removeprefix(base), "uriBaseId": BASE}
    region: Json = {"startLine": finding.line, "endLine": finding.end_line}
    result: Json = {
        "ruleId": finding.profile,
        "level": finding.severity if finding.severity in ("error", "warning") else "note",
        "message": {"text": _literal(finding.message)},
        "locations": [{"physicalLocation": {"artifactLocation": artifact, "region": region}}],
    }
    if finding.old and finding.new is not None:
        # A SARIF fix needs exact columns, which a finding does not have.
        result["properties"] = {"old": finding.old, "new": finding.new}
    return result


def _literal(text: str) -> str:
    """In a SARIF message, `[text](target)` is a link."""
    return text.replace("](", "] (")
