"""The turns that a plain editor's user starts, from the request to the answer on the screen."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.lsp.diagnostics import Note
from agentls.lsp.surroundings import Surroundings
from agentls.lsp.wording import ending, listing, one_line
from agentls.policy.places import closed_by_rules
from agentls.system.display import fenced
from agentls.workspace.disk.paths import printable
from agentls.workspace.search.git_changes import git_changes
from agentls_protocol import methods
from agentls_protocol.agents import CreateParams, PromptParams
from agentls_protocol.content import Block, FileBlock, TextBlock

MESSAGE_CHARACTERS = 200


@dataclass(frozen=True, slots=True)
class Subject:
    """A folder, a file in it, or some lines (from 1) of that file."""

    root: Path
    path: Path | None = None
    start_line: int | None = None
    end_line: int | None = None

    def __str__(self) -> str:
        name = printable(str(self.path.relative_to(self.root)) if self.path else self.root.name)
        lines = dict.fromkeys(str(line) for line in (self.start_line, self.end_line) if line)
        return f"{name}:{'-'.join(lines)}" if lines else name

    def blocks(self) -> list[Block]:
        if self.path is None:
            return []
        uri = self.path.as_uri()
        return [FileBlock(uri=uri, start_line=self.start_line, end_line=self.end_line)]


@dataclass(frozen=True, slots=True)
class Reply:
    agent_id: str
    subject: Subject
    text: str


class Errands:
    def __init__(self, around: Surroundings) -> None:
        self.last: Reply | None = None
        self._around = around
        self._typing: asyncio.Task[str | None] | None = None

    async def typed(self, about: str) -> str | None:
        """What the user types. None if they never save it, or begin another request."""
        if self._typing:
            self._typing.cancel()
        self._typing = typing = asyncio.create_task(self._around.pages.read_request(about))
        try:
            await asyncio.wait([typing])
        finally:
            typing.cancel()
        return None if typing.cancelled() else typing.result()

    async def start(
        self, profile: str, subject: Subject, request: str, more: Sequence[Block] = ()
    ) -> None:
        name = one_line(f"{profile} {subject}", 200)
        params = CreateParams(profile=profile, name=name, workspace=subject.root.as_uri())
        created = await self._around.session.call(methods.AGENT_CREATE, params)
        content = [TextBlock(text=request), *subject.blocks(), *more]
        await self._run(created.agent_id, subject, content, for_answer=profile == "ask")

    async def follow_up(self, last: Reply, request: str) -> None:
        await self._run(last.agent_id, last.subject, request, for_answer=True)

    async def review_changes(self, subject: Subject) -> None:
        around = self._around
        root, config = subject.root, around.session.configuration(subject.root)
        secrets, closed = config.settings.secrets, closed_by_rules(config, "review", root)
        found = await asyncio.to_thread(git_changes, root, None, secrets, closed, around.hello.env)
        if left_out := [*found.secret, *found.over_limit]:
            around.peer.show(
                "warning", f"Secret, closed by a rule or too large: {listing(left_out)}."
            )
        if found.diff:
            request = f"Review these uncommitted changes.\n\n{fenced(found.diff, 'diff')}"
            await self.start("review", Subject(subject.root), request)
        elif not left_out:
            around.peer.show("info", "There are no uncommitted changes.")

    async def present(self, name: str, text: str, subject: Subject) -> None:
        """In a window if the client can open one; else as a diagnostic, with more on hover."""
        around = self._around
        page = await around.pages.write(name, text)
        if await around.pages.show(page):
            return
        document = (subject.path and around.documents.at(subject.path)) or around.documents.active
        if document:
            on_subject = document.path == subject.path
            first = (subject.start_line or 1) if on_subject else 1
            last = (subject.end_line or first) if on_subject else 1
            around.diagnostics.set_note(Note(document.path, first - 1, last - 1, text))
        around.peer.show("info", f"{one_line(text, MESSAGE_CHARACTERS)} (in full: {page})")

    async def _run(
        self, agent_id: str, subject: Subject, content: str | list[Block], *, for_answer: bool
    ) -> None:
        around = self._around
        params = PromptParams(agent_id=agent_id, content=content)
        result = await around.session.call(methods.AGENT_PROMPT, params)
        text, remark = result.text.strip(), ending(result)
        if result.status == "cancelled":
            around.peer.show("info", f"Cancelled. {remark}".strip())
            return
        if text:
            self.last = Reply(agent_id, subject, text)
            around.diagnostics.set_note(None)
            if for_answer or len(text) > MESSAGE_CHARACTERS:
                await self.present("answer.md", text, subject)
                text = ""
        elif not remark:
            text = "The agent finished without an answer."
        if text or remark:
            level = {"failed": "error", "limited": "warning"}.get(result.status, "info")
            around.peer.show(level, f"{one_line(text, MESSAGE_CHARACTERS)} {remark}".strip())
