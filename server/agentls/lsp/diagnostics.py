"""Findings, waiting approvals, configuration problems and an answer, as one list for each file."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from agentls.lsp.documents import Documents
from agentls.lsp.peer import Peer
from agentls.lsp.prompts import summary
from agentls.lsp.wording import excerpt, visible
from agentls.workspace.disk.paths import uri_to_path
from agentls_protocol.approvals import Approval
from agentls_protocol.configuration import ConfigProblem
from agentls_protocol.findings import Finding

SOURCE = "agentls"
NOTE_LINES = 30
NOTE_CHARACTERS = 4000


@dataclass(slots=True)
class Note:
    """An answer, on the lines (from 0) that it is about."""

    path: Path
    first: int
    last: int
    text: str


class Diagnostics:
    def __init__(self, peer: Peer, documents: Documents, roots: Callable[[], list[Path]]) -> None:
        self.findings: dict[Path, list[Finding]] = {}
        self.approvals: dict[str, Approval] = {}
        self.note: Note | None = None
        self._peer, self._documents, self._roots = peer, documents, roots
        self._problems: dict[str, list[ConfigProblem]] = {}
        self._approval_lines: dict[Path, dict[str, int]] = {}
        self._published: dict[Path, str] = {}

    def set_findings(self, uri: str, findings: list[Finding]) -> None:
        if path := uri_to_path(uri):
            self.findings[path] = findings
            if not findings:
                del self.findings[path]
            self._publish([path])

    def set_approval(self, approval: Approval, *, pending: bool) -> None:
        if pending and approval.kind != "deferred":
            self.approvals[approval.approval_id] = approval
        else:
            self.approvals.pop(approval.approval_id, None)
        self._publish(self._place_approvals())

    def set_problems(self, workspace: str, problems: list[ConfigProblem]) -> None:
        before = self._problems.get(workspace, [])
        self._problems[workspace] = problems
        self._publish(_paths([*before, *problems]))

    def set_note(self, note: Note | None) -> None:
        before, self.note = self.note, note
        self._publish(each.path for each in (before, note) if each)

    def reset(self, findings: Sequence[Finding], approvals: Sequence[Approval]) -> None:
        """Start again from lists, after the client's folders changed."""
        self.findings = {}
        for finding in findings:
            if path := uri_to_path(finding.uri):
                self.findings.setdefault(path, []).append(finding)
        self.approvals = {each.approval_id: each for each in approvals if each.kind != "deferred"}
        for workspace in list(self._problems):
            folder = uri_to_path(workspace)
            if folder and not any(root.is_relative_to(folder) for root in self._roots()):
                del self._problems[workspace]
        self._publish([*self._published, *self.findings, *self._place_approvals()])

    def document_switched(self, path: Path, opened_or_closed: bool) -> None:
        """Ranges are exact only in an open document, and some editors drop the others' lists."""
        moved = self._place_approvals()
        if self.note and self.note.path == path and not self._documents.at(path):
            self.note = None
        self._publish([*moved, path] if opened_or_closed else moved)

    def document_edited(self, path: Path, span: types.Range, new: str) -> None:
        """An answer stays with its lines."""
        if (note := self.note) and note.path == path:
            growth = new.count("\n") - (span.end.line - span.start.line)
            note.first, note.last = (
                line + growth if span.end <= types.Position(line, 0) else line
                for line in (note.first, note.last)
            )
            note.last = max(note.first, note.last)

    def approvals_in(self, path: Path) -> Iterator[tuple[Approval, types.Diagnostic]]:
        for approval_id, line in self._approval_lines.get(path, {}).items():
            approval = self.approvals[approval_id]
            code = "question" if approval.kind == "question" else "approval"
            text = f"Waiting for you. {summary(approval)}"
            data = {"approvalId": approval_id, "agentId": approval.agent_id}
            yield approval, _diagnostic(self._lines(path, line, line), "warning", code, text, data)

    def of_finding(self, path: Path, finding: Finding) -> types.Diagnostic:
        document = self._documents.at(path)
        if document and (span := document.text.find(finding.old or "", finding.line - 1)):
            where = document.text.range(*span)
        else:
            where = self._lines(path, finding.line - 1, finding.end_line - 1)
        data = {"findingId": finding.finding_id}
        return _diagnostic(where, finding.severity, finding.profile, finding.message, data)

    def _place_approvals(self) -> list[Path]:
        """On the files to be changed; if none is open, also where the user is. Returns news."""
        before, self._approval_lines = self._approval_lines, {}
        active = self._documents.active
        for approval_id, approval in self.approvals.items():
            lines = {
                path: change.hunks[0].old_start - 1 if change.hunks else 0
                for change in approval.changes or ()
                if (path := uri_to_path(change.uri))
            }
            if active and not any(map(self._documents.at, lines)):
                lines[active.path] = 0
            for path, line in (lines or dict.fromkeys(self._roots()[:1], 0)).items():
                self._approval_lines.setdefault(path, {})[approval_id] = line
        after = self._approval_lines
        return [path for path in before | after if before.get(path) != after.get(path)]

    def _publish(self, paths: Iterable[Path]) -> None:
        for path in dict.fromkeys(paths):
            diagnostics, uri = list(self._of_file(path)), self._documents.uri(path)
            old_uri = self._published.pop(path, None)
            if old_uri and (old_uri != uri or not diagnostics):
                self._send(old_uri, [])
            if diagnostics:
                self._published[path] = uri
                self._send(uri, diagnostics)

    def _send(self, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        # With no version: Helix drops a list whose version is a keystroke old.
        params = types.PublishDiagnosticsParams(uri, diagnostics)
        self._peer.tell(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS, params)

    def _of_file(self, path: Path) -> Iterator[types.Diagnostic]:
        for finding in self.findings.get(path, ()):
            yield self.of_finding(path, finding)
        for _, diagnostic in self.approvals_in(path):
            yield diagnostic
        problems = {  # The user's own files count in every workspace.
            (each.line - 1, each.severity, each.message): None
            for listed in self._problems.values()
            for each in listed
            if uri_to_path(each.uri) == path
        }
        for line, severity, message in problems:
            yield _diagnostic(self._lines(path, line, line), severity, "configuration", message)
        if (note := self.note) and note.path == path:
            text = excerpt(note.text, NOTE_LINES, NOTE_CHARACTERS)
            where = self._lines(path, note.first, note.last)
            yield _diagnostic(where, "information", "answer", text)

    def _lines(self, path: Path, first: int, last: int) -> types.Range:
        if document := self._documents.at(path):
            return document.text.of_lines(first, last)
        first = max(first, 0)
        return types.Range(types.Position(first, 0), types.Position(max(first, last) + 1, 0))


def _paths(problems: Iterable[ConfigProblem]) -> list[Path]:
    return [path for problem in problems if (path := uri_to_path(problem.uri))]


def _diagnostic(
    where: types.Range, severity: str, code: str, message: str, data: object = None
) -> types.Diagnostic:
    level = types.DiagnosticSeverity[severity.title()]
    return types.Diagnostic(where, visible(message), level, code, source=SOURCE, data=data)
