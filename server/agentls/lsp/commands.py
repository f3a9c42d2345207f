"""`workspace/executeCommand`: what code actions run, and what users call by name."""

from collections.abc import Callable, Coroutine
from pathlib import Path
from typing import Any

from lsprotocol import types
from pydantic import Field, ValidationError

from agentls.lsp.errands import Errands, Reply, Subject
from agentls.lsp.fixes import fix_edit
from agentls.lsp.peer import parse_params
from agentls.lsp.prompts import headline, in_full
from agentls.lsp.surroundings import Surroundings
from agentls.lsp.undo import Undo
from agentls.workspace.disk.paths import root_of, uri_to_path
from agentls_protocol import methods
from agentls_protocol.agents import CancelParams
from agentls_protocol.approvals import Approval, Decision, RespondParams
from agentls_protocol.content import DiagnosticsBlock
from agentls_protocol.editor import EditorDiagnostic
from agentls_protocol.errors import AgentlsError
from agentls_protocol.findings import Finding, FindingRef
from agentls_protocol.wire import Params, explain

PREFIX = "agentls."
Work = Coroutine[Any, Any, None]


class Target(Params):
    """A command's arguments: one such object, words, both or neither."""

    uri: str | None = None
    start_line: int | None = Field(default=None, ge=1)
    end_line: int | None = Field(default=None, ge=1)
    diagnostics: list[EditorDiagnostic] | None = Field(default=None, max_length=1000)
    id: str | None = None
    """Of a finding, an approval or an agent."""
    text: str | None = None


class Commands:
    """Each method checks its arguments at once, and returns the work that may take long."""

    def __init__(self, around: Surroundings) -> None:
        self.errands, self.undo = Errands(around), Undo(around)
        self._around = around
        self._table: dict[str, Callable[[Target], Work]] = {
            "finding.fix": self._fix,
            "finding.explain": self._explain,
            "finding.dismiss": self._dismiss,
        }
        # A native client has its own commands, and VS Code refuses two of one name.
        if not around.can.native:
            self._table |= {
                "ask": lambda target: self._request("ask", self._subject(target), target),
                "change": lambda target: self._request("code", self._subject(target), target),
                "reply": lambda target: self._reply(self._last_reply(), target.text),
                "reviewFile": self._review_file,
                "reviewChanges": lambda target: self.errands.review_changes(self._subject(target)),
                "showAnswer": self._show_answer,
                "hideAnswer": self._hide_answer,
                "showApproval": self._show_approval,
                "allow": lambda target: self._respond(self._approval(target), "allow", target.text),
                "allowForAgent": lambda target: self._remember(self._approval(target)),
                "deny": lambda target: self._respond(self._approval(target), "deny", target.text),
                "cancel": self._cancel,
                "undo": lambda _: self.undo.undo(),
                "redo": lambda _: self.undo.redo(),
                "undoFile": lambda target: self.undo.include(target.text),
                "skipConflicts": lambda _: self.undo.skip(),
            }

    @property
    def names(self) -> list[str]:
        return [PREFIX + name for name in self._table]

    def execute(self, params: object) -> None:
        """Returns before the work ends, since editors give a command only some seconds."""
        parsed = parse_params(params, types.ExecuteCommandParams)
        if parsed.command not in self.names:
            known = ", ".join(self.names)
            raise AgentlsError("invalid_params", f"No such command. There are: {known}.")
        fields: dict[str, object] = {}
        words = []
        for argument in parsed.arguments or ():
            if isinstance(argument, dict):
                fields |= argument
            elif argument is not None:
                words.append(str(argument))
        try:
            target = Target.model_validate(fields | ({"text": " ".join(words)} if words else {}))
        except ValidationError as error:
            raise AgentlsError("invalid_params", f"{parsed.command}: {explain(error)}") from None
        self._around.peer.spawn(self._table[parsed.command.removeprefix(PREFIX)](target))

    def _subject(self, target: Target) -> Subject:
        roots, active = self._around.session.roots, self._around.documents.active
        if not roots:
            raise AgentlsError("unknown_workspace", "The editor opened no folder for agentls.")
        path = uri_to_path(target.uri) if target.uri else active and active.path
        if path and (root := root_of(path, roots)):
            return Subject(root, path, target.start_line, target.end_line)
        if target.uri:
            raise AgentlsError("denied", "That file is outside the editor's folders.")
        return Subject(roots[0])

    async def _request(self, profile: str, subject: Subject, target: Target) -> None:
        text = (target.text or "").strip() or await self.errands.typed(f"It is about {subject}.")
        if not text:
            return
        more = []
        if target.diagnostics and subject.path:
            more = [DiagnosticsBlock(uri=subject.path.as_uri(), diagnostics=target.diagnostics)]
        await self.errands.start(profile, subject, text, more)

    def _review_file(self, target: Target) -> Work:
        if (subject := self._subject(target)).path is None:
            raise AgentlsError("not_found", "Open a file of the workspace first.")
        return self.errands.start("review", subject, "Review this file.")

    def _last_reply(self) -> Reply:
        if self.errands.last is None:
            raise AgentlsError("not_found", "No agent has answered in this editor yet.")
        return self.errands.last

    async def _reply(self, last: Reply, text: str | None) -> None:
        if text := text or await self.errands.typed("It goes to the agent that answered last."):
            await self.errands.follow_up(last, text)

    def _show_answer(self, _: Target) -> Work:
        last = self._last_reply()
        return self.errands.present("answer.md", last.text, last.subject)

    async def _hide_answer(self, _: Target) -> None:
        self._around.diagnostics.set_note(None)

    def _approval(self, target: Target) -> Approval:
        waiting = self._around.diagnostics.approvals
        if target.id is None and len(waiting) > 1:
            raise AgentlsError("conflict", "Several approvals wait. Pick one with a code action.")
        if approval := waiting.get(target.id or next(iter(waiting), "")):
            return approval
        raise AgentlsError("unknown_approval", "That no longer waits for an answer.")

    def _show_approval(self, target: Target) -> Work:
        approval = self._approval(target)
        subject = self._subject(target.model_copy(update={"uri": None}))
        if approval.diff:
            return self.errands.present("change.diff", approval.diff, subject)
        return self.errands.present("approval.md", in_full(approval), subject)

    async def _respond(self, approval: Approval, decision: Decision, text: str | None) -> None:
        params = RespondParams(approval_id=approval.approval_id, decision=decision)
        if approval.kind == "question" and decision == "allow":
            params.answer = text or await self.errands.typed(headline(approval))
            if not params.answer:
                return
        else:
            params.reason = text
        await self._around.session.call(methods.APPROVAL_RESPOND, params)

    async def _remember(self, approval: Approval) -> None:
        params = RespondParams(approval_id=approval.approval_id, decision="allow", remember="agent")
        await self._around.session.call(methods.APPROVAL_RESPOND, params)

    async def _cancel(self, target: Target) -> None:
        turns = self._around.progress.turns
        agents = [target.id] if target.id else [key for key in turns if not turns[key].is_child]
        if not agents:
            self._around.peer.show("info", "No agent is working.")
        for agent_id in agents:
            await self._around.session.call(methods.AGENT_CANCEL, CancelParams(agent_id=agent_id))

    def _finding(self, target: Target) -> tuple[Path, Finding]:
        for path, findings in self._around.diagnostics.findings.items():
            for finding in findings:
                if finding.finding_id == target.id:
                    return path, finding
        raise AgentlsError("not_found", "That finding is gone.")

    def _fix(self, target: Target) -> Work:
        """Only for a client whose code actions cannot carry an edit."""
        documents = self._around.documents
        if (edit := fix_edit(documents, *self._finding(target))) is None:
            raise AgentlsError("conflict", "The text that this fix replaces has changed.")

        async def apply() -> None:
            if not await documents.apply(edit):
                raise AgentlsError("conflict", "The editor did not apply the fix.")

        return apply()

    def _explain(self, target: Target) -> Work:
        path, finding = self._finding(target)
        place = Target(uri=path.as_uri(), start_line=finding.line, end_line=finding.end_line)
        request = (
            f"A reviewer says of these lines: {finding.message}\n\n"
            "Check that against the code. Explain what goes wrong, when, and how to fix it."
        )
        return self.errands.start("ask", self._subject(place), request)

    async def _dismiss(self, target: Target) -> None:
        params = FindingRef(finding_id=target.id or "")
        await self._around.session.call(methods.FINDING_DISMISS, params)
