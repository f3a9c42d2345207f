"""`agentls watch`."""

import asyncio
import signal
from argparse import ArgumentParser, Namespace
from contextlib import suppress

from agentls.cli.flags import add_connection_flags
from agentls.cli.session import Session, first_of
from agentls.cli.terminal.dialogue import Dialogue
from agentls.cli.terminal.keyboard import Keyboard
from agentls.cli.terminal.opening import open_keyboard
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.table import table
from agentls.cli.terminal.text import counted, one_line
from agentls.cli.terminal.transcript import Transcript, status_span
from agentls.cli.terminal.trigger_table import HEAD, NUMBERS, trigger_rows
from agentls.cli.waiting import review_pending
from agentls.system import signals
from agentls.workspace.disk.paths import uri_to_path
from agentls_protocol import methods
from agentls_protocol.agents import AgentChanged, AgentInfo
from agentls_protocol.configuration import ConfigProblem, ProblemsChanged
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event
from agentls_protocol.triggers import TriggerInfo
from agentls_protocol.wire import WorkspaceRef

MAX_SHOWN_AGENTS = 8
REDRAW_SECONDS = 30  # For the ages in the table.


def configure(parser: ArgumentParser) -> None:
    parser.description = (
        "Run this workspace's triggers, and show what their agents do, until Ctrl-C.\n"
        "Approvals wait: press `a` to answer them, or use `agentls approvals`."
    )
    parser.epilog = "example:\n  agentls watch --model anthropic:claude-sonnet-5-5"
    parser.add_argument("--json", action="store_true", help="print one event a line")
    add_connection_flags(parser)


def run(args: Namespace) -> int:
    session = Session(args, triggers=True)
    return session.run(Watch(session).run)


class Watch:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._screen = session.err if session.args.json else session.out
        self._keyboard = open_keyboard() if self._screen.is_terminal else None
        self._transcript = Transcript(self._screen, None, text=False, whole=True)
        self._triggers: list[TriggerInfo] = []
        self._busy: dict[str, AgentInfo] = {}
        self._pending = 0
        self._problems: list[ConfigProblem] = []
        self._stale = asyncio.Event()
        self._closed = asyncio.Event()
        client = session.client
        client.on(methods.AGENT_EVENT, self._event)
        client.on(methods.AGENT_CHANGED, self._agent_changed)
        client.on(methods.PROFILE_CHANGED, self._configuration_changed)
        client.on(methods.TRIGGER_CHANGED, lambda _: self._stale.set())
        client.on(methods.APPROVAL_CHANGED, lambda _: self._stale.set())
        client.on(methods.CONNECTION_RESTORED, lambda _: self._busy.clear())
        client.on(methods.CONNECTION_RESTORED, lambda _: self._stale.set())

    async def run(self, session: Session) -> None:
        await self._load()
        trust = await session.call(methods.TRUST_STATUS)
        if trust.state in ("untrusted", "changed") and not session.args.config:
            problem = "This project's triggers do not run until you trust it: agentls trust"
            if not self._triggers:
                raise AgentlsError("untrusted", problem)
            session.err.warn(problem)
        for agent in await session.client.agents():
            self._agent_changed(AgentChanged(agent=agent))
        names = (
            ", ".join(each.trigger_id for each in self._triggers)
            or "none yet; add one to a profile"
        )
        session.err.say(f"Watching {session.client.roots[0]}. Triggers: {names}.")
        if self._pending and not self._keyboard:
            session.err.say(f"{counted(self._pending, 'approval')} waiting: agentls approvals")
        signals.handle([signal.SIGTERM], lambda _: self._closed.set())
        work = [self._keep_fresh(), self._closed.wait(), session.until_stopped()]
        with self._screen.live():
            await first_of(*work, *([self._read_keys(self._keyboard)] if self._keyboard else []))

    async def _load(self) -> None:
        client = self._session.client
        self._triggers = (
            await client.call(methods.TRIGGER_LIST, WorkspaceRef(), repeat=True)
        ).triggers
        self._pending = len(await client.approvals())
        self._draw()

    async def _keep_fresh(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(REDRAW_SECONDS if self._screen.is_terminal else None):
                    await self._stale.wait()
            self._stale.clear()
            await self._load()

    async def _read_keys(self, keyboard: Keyboard) -> None:
        with suppress(EOFError):
            while True:
                with keyboard.single_keys():
                    key = (await keyboard.read()).lower()
                if key in ("q", "\x04"):
                    return
                if key == "a" and self._pending:
                    with self._screen.dialogue() as screen:
                        await review_pending(self._session, Dialogue(screen, keyboard))

    def _event(self, event: Event) -> None:
        try:
            if self._session.args.json:
                self._session.print_json(event.to_json())
            else:
                self._transcript.add(event)
        except BrokenPipeError:  # As in `agentls watch | head`.
            self._closed.set()

    def _agent_changed(self, change: AgentChanged) -> None:
        agent = change.agent
        if change.deleted or agent.status not in ("running", "waiting"):
            self._busy.pop(agent.agent_id, None)
        else:
            self._busy[agent.agent_id] = agent
            self._transcript.name(agent.agent_id, agent.trigger or agent.name)
        self._draw()

    def _configuration_changed(self, change: ProblemsChanged) -> None:
        for problem in change.problems:
            if problem not in self._problems:
                path = uri_to_path(problem.uri)
                self._screen.say(
                    status_span(problem.severity), f": {path}:{problem.line}: {problem.message}"
                )
        self._problems = change.problems
        self._stale.set()

    def _draw(self) -> None:
        if not self._screen.is_terminal:
            return
        lines: list[Line] = [[]]
        if self._triggers:
            lines += table(HEAD, trigger_rows(self._triggers), right=NUMBERS)
        for agent in list(self._busy.values())[:MAX_SHOWN_AGENTS]:
            name = f" [{one_line(agent.trigger or agent.name, 30)}] "
            lines.append([status_span(agent.status), (name, "magenta"), one_line(agent.step or "")])
        waiting = f"{counted(self._pending, 'approval')} waiting" if self._pending else ""
        if self._keyboard:
            lines.append(
                [(waiting and f"{waiting}: press a. ", "bold yellow"), ("q quits.", "dim")]
            )
        elif waiting:
            lines.append([(f"{waiting}: agentls approvals", "bold yellow")])
        self._screen.set_footer(lines)
