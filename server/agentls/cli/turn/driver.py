"""Follows a turn to its end, and turns its outcome into output and an exit status."""

import asyncio
import os
import signal
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from agentls.cli.main import FAILED, INTERRUPTED, LIMITED, exit_status
from agentls.cli.session import Session
from agentls.cli.terminal.file_changes import net_change_lines
from agentls.cli.terminal.opening import open_keyboard
from agentls.cli.terminal.text import counted, fullness, one_line, spent
from agentls.cli.terminal.transcript import Transcript, finding_lines
from agentls.cli.turn.answering import Answering
from agentls.cli.turn.findings import print_findings, reaches
from agentls.cli.turn.steering import Steering
from agentls.cli.turn.unsent import hand_back_queue
from agentls.system import signals
from agentls_client import Agent, Turn
from agentls_protocol import events, methods
from agentls_protocol.agents import AgentChanged, TurnResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.findings import Finding
from agentls_protocol.usage import Usage

REFUSED = 3
_WARNINGS = (events.Notice, events.RequestRetried)


class Driver:
    def __init__(
        self, session: Session, agent: Agent, *, stdin_taken: bool = False, structured: bool = False
    ) -> None:
        self._session = session
        self._agent = agent
        self._args = args = session.args
        self._screen = session.err
        self._structured = structured
        self._shows_progress = not (args.json or args.quiet)
        # Only where stdout is the same terminal can the streamed text stand for the answer.
        self._streams_text = (
            self._shows_progress and not (structured or args.format) and session.out is session.err
        )
        self._transcript = Transcript(self._screen, agent.id, text=self._streams_text, whole=False)
        keyboard = self._keyboard = open_keyboard(stdin_taken=stdin_taken)
        # A pager at the end of a pipe sets the terminal's modes too.
        piped = stat.S_ISFIFO(os.fstat(session.stdout.fileno()).st_mode)
        has_footer = self._shows_progress and self._screen.is_terminal and not piped
        redraw = self._draw_footer if has_footer else None
        self._steering = Steering(agent, self._screen, keyboard, redraw)
        self._answering = Answering(session, agent.id, keyboard, self._transcript, self._steering)
        self._steps: dict[str, tuple[str, str]] = {}
        self._streamed = ""
        self._usage = Usage()
        self._fullness = ""
        self._reviewers: set[str] = set()
        self._has_draft = self._is_read_only = self._may_write = False
        self._signal = 0
        self.began = False
        """The daemon took the request."""

    async def resume(self) -> int:
        """Continue or join the agent's turn, and take up what already waits for an answer."""
        await self._agent.descendants()
        return await self.follow(self._agent.resume(team=True), joined=True)

    async def follow(self, turn: Turn, *, joined: bool = False) -> int:
        self._session.client.on(methods.AGENT_CHANGED, self._changed)
        self._draw_footer()
        try:
            with self._cancelling_on_signals(), self._screen.live():
                await self._watch(turn, joined=joined)
            result = await turn
            await self._steering.report(queued_too=not self._signal)  # Those are handed back.
            return await self._conclude(result)
        finally:
            if self._keyboard:
                self._keyboard.discard_typeahead()  # It was meant for the agent, not the shell.

    async def _watch(self, turn: Turn, *, joined: bool) -> None:
        async with self._steering.listening():
            try:
                await turn.started()
                if joined:
                    self._begin()
                for approval in await self._agent.approvals() if joined else ():
                    self._answering.begin(approval)
                async for event in turn:
                    self._handle(event)
            finally:
                await self._answering.close()
                self._transcript.flush()

    @contextmanager
    def _cancelling_on_signals(self) -> Iterator[None]:
        """The first signal cancels the turn and waits for it to end. The second does not wait."""
        following = asyncio.current_task()
        assert following is not None

        def interrupt(number: int) -> None:
            if self._signal:
                following.cancel()
                return
            self._signal = number
            self._draw_footer()
            self._session.client.spawn(self._agent.cancel(), report=False)

        # Under nohup, one is ignored.
        heeded = [each for each in signals.ENDING if signal.getsignal(each) != signal.SIG_IGN]
        signals.handle(heeded, interrupt)
        try:
            yield
        except asyncio.CancelledError:
            raise SystemExit(128 + self._signal) from None
        finally:
            signals.release(heeded)

    def _begin(self) -> None:
        if not self.began and not self._args.json:
            self._screen.say((f"agent {self._agent.id}", "dim"))
        self.began = True

    def _handle(self, event: events.Event) -> None:
        self._begin()
        if self._args.json:
            self._session.print_json(event.to_json())
        elif self._shows_progress or isinstance(event, _WARNINGS):
            self._transcript.add(event)
        match event:
            case events.TextDelta() if self._streams_text and event.agent_id == self._agent.id:
                self._streamed += event.text
            case events.TurnStarted() if self._signal:  # The cancel may have come too early.
                self._session.client.spawn(self._agent.cancel(), report=False)
            case events.ApprovalRequested():
                self._answering.begin(event)
            case events.ApprovalResolved():
                self._answering.end(event.approval_id)
            case events.RequestEnded():
                self._usage += event.usage
                if event.agent_id == self._agent.id:
                    self._fullness = fullness(event.context)
            case events.FindingsReported():
                self._reviewers.add(event.agent_id)
            case events.ToolStarted():
                self._may_write |= event.kind != "read"
            case events.ToolOutput() | events.ToolEnded():
                self._draw_footer()

    def _changed(self, change: AgentChanged) -> None:
        agent = change.agent
        if self._agent.id not in self._session.client.lineage(agent.agent_id):
            return
        if agent.agent_id == self._agent.id:
            self._has_draft |= agent.draft
            self._is_read_only = agent.policy == "read_only"
        _, before = self._steps.pop(agent.agent_id, ("", ""))
        if agent.step:
            self._steps[agent.agent_id] = agent.name, agent.step
            # A download takes minutes, so even a log says that one has begun.
            label, _, share = agent.step.rpartition(": ")
            begun = share.endswith("%") and "local model" in label and not before.startswith(label)
            if begun and self._shows_progress and not self._screen.is_terminal:
                self._screen.say(label)
        self._draw_footer()

    def _draw_footer(self) -> None:
        if not self._shows_progress:
            return
        others = [
            [(f"  [{one_line(name, 30)}] ", "magenta"), (one_line(step), "dim")]
            for agent_id, (name, step) in sorted(self._steps.items())
            if agent_id != self._agent.id
        ]
        step = self._steps.get(self._agent.id, ("", "Working"))[1]
        if self._signal:
            step = "Cancelling. Press Ctrl-C again to leave at once."
        self._screen.set_footer(
            [
                *self._transcript.output,
                *self._transcript.checklist,
                *others,
                *self._steering.footer,
            ],
            step,
        )

    async def _conclude(self, result: TurnResult) -> int:
        args, screen = self._args, self._screen
        findings = await self._findings()
        if not args.json:
            self._print_answer(result, findings)
        if self._shows_progress and self._may_write and not self._has_draft:
            with suppress(AgentlsError):  # The turn's outcome stands without it.
                screen.show(net_change_lines(await self._agent.diff(result.turn_id)))
        if result.unsaved:
            screen.warn(f"These edits are still unsaved in an editor: {', '.join(result.unsaved)}")
        if not args.json:
            await self._point_to_draft()
        if self._shows_progress and self._is_read_only and not findings:
            resume = f"agentls run --resume {self._agent.id} --policy workspace_only PROMPT"
            screen.say((f"This run was read_only. To allow changes: {resume}", "dim"))
        if self._shows_progress and screen.is_terminal and self._usage.requests:
            screen.say((", ".join(filter(None, [spent(self._usage), self._fullness])), "dim"))
        if result.error:
            screen.say(("agentls: ", "red"), result.error.message)
        if result.status == "cancelled" or self._signal:
            screen.say("agentls: The turn was cancelled.")
            if self._signal:
                with suppress(AgentlsError):
                    await hand_back_queue(self._agent, screen)
            return 128 + self._signal if self._signal else INTERRUPTED
        if result.status == "limited":
            screen.say((f"Go on with: agentls agents retry {self._agent.id}", "dim"))
            return LIMITED
        if result.status == "failed":
            return exit_status(result.error.kind) if result.error else FAILED
        if args.fail_on and (failing := reaches(findings, args.fail_on)):
            screen.say(f"agentls: Failing on {counted(len(failing), 'finding')}.")
            return FAILED
        return REFUSED if self._answering.refused else 0

    async def _point_to_draft(self) -> None:
        if self._has_draft and (changes := (await self._agent.draft_diff(peek=True)).changes):
            self._screen.say(f"The draft changes {counted(len(changes), 'file')}.")
            for action in ("diff", "merge", "discard"):
                self._screen.say((f"  agentls agents {action} {self._agent.id}", "dim"))

    async def _findings(self) -> list[Finding]:
        if self._args.format or self._args.fail_on:
            self._reviewers.add(self._agent.id)
        client = self._session.client
        return list(
            {
                finding.finding_id: finding
                for agent_id in self._reviewers
                for finding in await client.agent(agent_id).findings()
            }.values()
        )

    def _print_answer(self, result: TurnResult, findings: list[Finding]) -> None:
        session = self._session
        text = result.text.removesuffix("\n") if result.status in ("completed", "limited") else ""
        if self._args.format:
            print_findings(
                session, findings, self._args.format, complete=result.status == "completed"
            )
            if text and self._shows_progress:
                self._screen.say(text)
        elif result.output is not None or (self._structured and result.status == "completed"):
            self._screen.show(line for finding in findings for line in finding_lines(finding))
            session.print_json(result.output)
        else:
            if text and not self._streamed.removesuffix("\n").endswith(text):
                session.out.say(text)
            print_findings(session, findings, "text")
