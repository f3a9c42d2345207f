"""Findings as a SARIF 2.1.0 log, which code hosts show on a pull request."""

from collections.abc import Sequence
from pathlib import Path

from agentls.workspace.disk.paths import uri_to_path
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
        "columnKind": "unicodeCodePoints",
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
    if replacement := _replacement(finding):
        change = {"artifactLocation": artifact, "replacements": [replacement]}
        result["fixes"] = [{"artifactChanges": [change]}]
    return result


def _replacement(finding: Finding) -> Json | None:
    """None unless the saved file has the quoted text, and only once on its line."""
    path, old = uri_to_path(finding.uri), finding.old
    if not path or not old or finding.new is None:
        return None
    try:
        saved = path.read_bytes().decode("utf-8-sig")
    except (OSError, UnicodeDecodeError):
        return None
    lines = saved.split("\n")[finding.line - 1 :]
    rest = "\n".join(lines).replace("\r\n", "\n")
    start, line_end = rest.find(old), len(rest.partition("\n")[0])
    if not 0 <= start <= line_end or 0 <= rest.find(old, start + 1) <= line_end:
        return None
    through = rest[: start + len(old)].split("\n")
    region = {
        "startLine": finding.line,
        "startColumn": start + 1,
        "endLine": finding.line + len(through) - 1,
        "endColumn": len(through[-1]) + 1,
    }
    new = finding.new.replace("\n", "\r\n") if "\r\n" in saved else finding.new
    return {"deletedRegion": region, "insertedContent": {"text": new}}


def _literal(text: str) -> str:
    """In a SARIF message, `[text](target)` is a link and `{0}` a placeholder."""
    return text.replace("](", "] (").replace("{", "{{").replace("}", "}}")
