"""Code actions and hover: all of agentls that an editor with no plugin can reach."""

from collections.abc import Iterator
from dataclasses import dataclass

from lsprotocol import types

from agentls.lsp.commands import PREFIX, Commands, Target
from agentls.lsp.diagnostics import SOURCE
from agentls.lsp.documents import Document
from agentls.lsp.fixes import fix_edit
from agentls.lsp.peer import parse_params
from agentls.lsp.prompts import choices, in_full
from agentls.lsp.surroundings import Surroundings
from agentls.lsp.wording import one_line, visible
from agentls.workspace.disk.paths import root_of
from agentls_protocol import methods
from agentls_protocol.approvals import Approval
from agentls_protocol.editor import EditorDiagnostic
from agentls_protocol.findings import FindingQuery

QUICK_FIX, REWRITE, GENERAL = "quickfix", "refactor.rewrite", "source.agentls"
MAX_LISTED = 5
"""Of running turns, and of approvals that wait on other lines."""
MAX_PROBLEMS = 50

EXPLAIN = "Explain these lines. If a comment in them asks a question, answer it."
OBEY = "Change these lines as their comments ask, and remove those requests. Change nothing else."
REPAIR = "Fix the problems that are reported for these lines. Change nothing else."


@dataclass(frozen=True, slots=True)
class _Offer:
    title: str
    command: str
    target: Target | None = None
    kind: str = GENERAL
    diagnostic: types.Diagnostic | None = None
    edit: types.WorkspaceEdit | None = None
    """Stands in for the command, where the client allows it."""


class Actions:
    def __init__(self, around: Surroundings, commands: Commands) -> None:
        self._around, self._commands = around, commands

    async def code_actions(self, raw: object) -> list[types.CodeAction | types.Command]:
        params = parse_params(raw, types.CodeActionParams)
        if (document := self._around.documents.visit(params.text_document.uri)) is None:
            return []
        start, end = sorted((params.range.start, params.range.end))
        # A selection of whole lines ends at the start of the next one.
        lines = range(start.line, end.line + (end.character > 0 or end.line == start.line))
        await self._refresh_findings(document)
        offers = list(self._for_findings(document, lines))
        if not self._around.can.native:
            asked = params.context.trigger_kind != types.CodeActionTriggerKind.Automatic
            offers += self._for_approvals(document, lines, all_of_them=asked)
            if asked and root_of(document.path, self._around.session.roots):
                offers += self._for_selection(document, lines, params.context)
            if asked:
                offers += self._for_turns()
        only = [getattr(kind, "value", kind) for kind in params.context.only or [""]]
        return [self._render(offer) for offer in offers if _is_wanted(offer.kind, only)]

    def hover(self, raw: object) -> types.Hover | None:
        params = parse_params(raw, types.HoverParams)
        if (document := self._around.documents.visit(params.text_document.uri)) is None:
            return None
        line, diagnostics = params.position.line, self._around.diagnostics
        texts = [
            in_full(approval)
            for approval, diagnostic in diagnostics.approvals_in(document.path)
            if _touches(diagnostic, range(line, line + 1))
        ]
        note = diagnostics.note
        if note and note.path == document.path and note.first <= line <= note.last:
            texts.append(visible(note.text))
        markdown = self._around.can.markdown_hover
        kind = types.MarkupKind.Markdown if markdown else types.MarkupKind.PlainText
        return types.Hover(types.MarkupContent(kind, "\n\n---\n\n".join(texts))) if texts else None

    async def _refresh_findings(self, document: Document) -> None:
        """`finding/changed` may lag behind the typing, and a fix must not."""
        diagnostics, uri = self._around.diagnostics, document.path.as_uri()
        if known := diagnostics.findings.get(document.path):
            listed = await self._around.session.call(methods.FINDING_LIST, FindingQuery(uri=uri))
            if diagnostics.findings.get(document.path) is known and listed.findings != known:
                diagnostics.set_findings(uri, listed.findings)

    def _for_findings(self, document: Document, lines: range) -> Iterator[_Offer]:
        around = self._around
        for finding in around.diagnostics.findings.get(document.path, ()):
            if finding.line > lines.stop or finding.end_line <= lines.start:
                continue
            diagnostic = around.diagnostics.of_finding(document.path, finding)
            about, target = one_line(finding.message, 60), Target(id=finding.finding_id)
            edit = fix_edit(around.documents, document.path, finding)
            if edit and (around.can.action_literals or around.can.apply_edit):
                yield _Offer(f"Fix: {about}", "finding.fix", target, QUICK_FIX, diagnostic, edit)
            yield _Offer(f"Explain: {about}", "finding.explain", target, QUICK_FIX, diagnostic)
            yield _Offer(f"Dismiss: {about}", "finding.dismiss", target, QUICK_FIX, diagnostic)

    def _for_approvals(
        self, document: Document, lines: range, *, all_of_them: bool
    ) -> Iterator[_Offer]:
        diagnostics = self._around.diagnostics
        elsewhere = dict(diagnostics.approvals)
        for approval, diagnostic in diagnostics.approvals_in(document.path):
            if _touches(diagnostic, lines):
                del elsewhere[approval.approval_id]
                yield from _answers(approval, diagnostic)
        if all_of_them:
            for approval in list(elsewhere.values())[:MAX_LISTED]:
                yield from _answers(approval, None)

    def _for_selection(
        self, document: Document, lines: range, context: types.CodeActionContext
    ) -> Iterator[_Offer]:
        problems = [
            EditorDiagnostic(
                line=each.range.start.line + 1, message=each.message, source=each.source
            )
            for each in context.diagnostics[:MAX_PROBLEMS]
            if each.source != SOURCE
        ]

        def selection(text: str | None = None) -> Target:
            return Target(
                uri=document.uri,
                start_line=lines.start + 1,
                end_line=lines.stop,
                diagnostics=problems or None,
                text=text,
            )

        yield _Offer("Explain the selection", "ask", selection(EXPLAIN))
        if self._around.can.show_document:
            yield _Offer("Ask about the selection…", "ask", selection())
            yield _Offer("Change the selection…", "change", selection(), REWRITE)
        yield _Offer("Change the selection as its comments ask", "change", selection(OBEY), REWRITE)
        if problems:
            yield _Offer("Have an agent fix this", "change", selection(REPAIR), QUICK_FIX)
        yield _Offer("Review this file", "reviewFile", Target(uri=document.uri))
        yield _Offer("Review the uncommitted changes", "reviewChanges", Target(uri=document.uri))

    def _for_turns(self) -> Iterator[_Offer]:
        around, commands = self._around, self._commands
        running = [item for item in around.progress.turns.items() if not item[1].is_child]
        for agent_id, turn in running[:MAX_LISTED]:
            yield _Offer(f"Cancel: {one_line(turn.name, 60)}", "cancel", Target(id=agent_id))
        if around.diagnostics.note:
            yield _Offer("Hide the answer", "hideAnswer")
        elif commands.errands.last:
            yield _Offer("Show the last answer", "showAnswer")
        if commands.errands.last and around.can.show_document:
            yield _Offer("Reply to the last answer…", "reply")
        yield _Offer("Undo the agents' last changes", "undo")
        for path in commands.undo.unclear[:MAX_LISTED]:
            title = f"Revert {one_line(path, 60)} too, which the undo left"
            yield _Offer(title, "undoFile", Target(text=path))
        if commands.undo.is_blocked:
            yield _Offer("Skip the conflicts, and go on to other turns", "skipConflicts")
        if commands.undo.has_undone:
            yield _Offer("Redo the undone changes", "redo")

    def _render(self, offer: _Offer) -> types.CodeAction | types.Command:
        can = self._around.can
        arguments = [offer.target.to_json()] if offer.target else []
        command = types.Command(offer.title, PREFIX + offer.command, arguments=arguments)
        if not can.action_literals:
            return command
        return types.CodeAction(
            offer.title,
            kind=offer.kind,
            diagnostics=[offer.diagnostic] if offer.diagnostic else None,
            is_preferred=True if offer.edit and can.preferred_actions else None,
            edit=offer.edit,
            command=None if offer.edit else command,
        )


def _answers(approval: Approval, diagnostic: types.Diagnostic | None) -> Iterator[_Offer]:
    """The harmless action comes first, since editors preselect it."""

    def offer(title: str, command: str, text: str | None = None) -> _Offer:
        target = Target(id=approval.approval_id, text=text)
        title = f"{title} ({one_line(approval.title, 60)}, by {one_line(approval.agent_name, 24)})"
        return _Offer(title, command, target, QUICK_FIX, diagnostic)

    yield offer("Show the diff" if approval.diff else "Show the request", "showApproval")
    for title, answer in choices(approval).items():
        if answer.mode != "auto":  # The command `allow` accepts a plan into `ask`.
            command = "allowForAgent" if answer.remember else answer.decision
            yield offer(title, command, answer.answer)
    if approval.kind == "question":
        yield offer("Type an answer…", "allow")


def _touches(diagnostic: types.Diagnostic, lines: range) -> bool:
    return diagnostic.range.start.line < lines.stop and diagnostic.range.end.line >= lines.start


def _is_wanted(kind: str, only: list[str]) -> bool:
    return any(not wanted or f"{kind}.".startswith(f"{wanted}.") for wanted in only)
