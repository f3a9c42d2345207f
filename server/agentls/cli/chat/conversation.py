"""One agent as the chat shows it. All is drawn from its events, whichever client caused them."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from agentls.cli.chat.markdown import MarkdownProse
from agentls.cli.chat.screen import ChatScreen, Questions
from agentls.cli.chat.surface import Surface
from agentls.cli.terminal.dialogue import Dialogue
from agentls.cli.terminal.file_changes import net_change_lines
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import counted, one_line
from agentls.cli.terminal.transcript import Transcript
from agentls_client import Agent, Client
from agentls_client.events import parse_event
from agentls_protocol import events, methods
from agentls_protocol.agents import AgentChanged, Snapshot, TurnResult
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.content import Content
from agentls_protocol.control import Queued
from agentls_protocol.errors import AgentlsError

SHOWN_TURNS = 10
MAX_LIVE_ROWS = 5
SPINNER_SECONDS = 0.1


class Conversation:
    def __init__(
        self,
        client: Client,
        snapshot: Snapshot,
        surface: Surface,
        screen: ChatScreen,
        floor: asyncio.Lock,
    ) -> None:
        """Whoever holds the `floor` may ask the user."""
        self.info = snapshot.agent
        self.agent: Agent = client.agent(self.info.agent_id)
        self.deleted = False
        self._client, self._surface, self._screen, self._floor = client, surface, screen, floor
        self._transcript = Transcript(
            screen, self.agent.id, text=True, whole=True, chat=MarkdownProse(screen)
        )
        self._tasks: set[asyncio.Task[None]] = set()
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._others: dict[str, str] = {}
        self._queue: list[Queued] = []
        self._steers: dict[str, Callable[[], None]] = {}
        """By item, what to do if it comes back unread."""
        self._own_turns = 0
        self._started = asyncio.Event()
        self._stopping = self._may_write = False
        self._working = asyncio.Event()
        self._unlisten = client.on(methods.AGENT_CHANGED, self._changed)
        if snapshot.earlier_turns:
            screen.say((f"({counted(snapshot.earlier_turns, 'earlier turn')})", "dim"))
        for event in snapshot.events:
            self._transcript.add(parse_event(event))
        for approval in snapshot.approvals:
            self._begin_asking(approval)
        if self.info.status == "interrupted":
            screen.say(("Its last turn was interrupted. /retry goes on with it.", "yellow"))
        self._spawn(self._follow(snapshot.seq))
        self._spawn(self._animate())
        self._draw()

    @property
    def busy(self) -> bool:
        return bool(self._own_turns) or self.info.status in ("running", "waiting")

    async def close(self) -> None:
        """The agent goes on."""
        self._unlisten()
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        self._transcript.flush()
        self._screen.set_footer([])

    async def send(
        self, content: Content, *, later: bool = False, if_unread: Callable[[], None] = lambda: None
    ) -> None:
        """A prompt; during a turn a steer, or with `later` a follow-up."""
        if not self.busy:
            return await self.start(self.agent.prompt(content))
        item = await (self.agent.follow_up if later else self.agent.steer)(content)
        self._steers[item.item_id] = if_unread
        return None if self.busy else await self._hand_back()

    async def start(self, turn: Awaitable[TurnResult]) -> None:
        """Returns once the turn has begun, and raises if it was refused."""

        async def run() -> None:
            try:
                await turn
            except AgentlsError as error:
                if not self._started.is_set():
                    refusals.append(error)
                else:
                    self._screen.warn(error.message)
            finally:
                self._own_turns -= 1
                self._started.set()
                self._draw()

        refusals: list[AgentlsError] = []
        self._own_turns += 1
        self._started.clear()
        self._spawn(run())
        self._draw()
        await self._started.wait()
        if refusals:
            raise refusals[0]

    def stop(self) -> bool:
        if not (self.busy or self._others) or (self._stopping and not self._asking):
            return False
        self._stopping = True
        self._spawn(self.agent.cancel())
        self._draw()
        return True

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        async def reported() -> None:
            try:
                await work
            except AgentlsError as error:
                self._screen.warn(error.message)

        task = self._client.spawn(reported())
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)
        task.add_done_callback(lambda _: work.close())  # It may never have begun.
        return task

    async def _follow(self, after: int) -> None:
        async for event in self.agent.events(after):
            self._transcript.add(event)
            own = event.agent_id == self.agent.id
            match event:
                case events.ApprovalRequested():
                    self._begin_asking(event)
                case events.ApprovalResolved() if task := self._asking.pop(event.approval_id, None):
                    task.cancel()
                case events.TurnStarted() | events.TurnResumed() if own:
                    self._started.set()
                    if self._stopping:  # The cancel may have come too early.
                        self._spawn(self.agent.cancel())
                case events.ToolStarted():
                    self._may_write |= event.kind != "read"
                case events.QueueChanged() if own:
                    self._queue = event.items
                case events.TurnEnded() if own:
                    self._stopping = False
                    self._spawn(self._conclude(event))
            self._draw()
            await asyncio.sleep(0)  # Keys get their turn during a burst.

    async def _conclude(self, ended: events.TurnEnded) -> None:
        wrote, self._may_write = self._may_write, False
        if wrote and (lines := net_change_lines(await self.agent.diff(ended.turn_id))):
            self._screen.show([*lines, [("/changes reviews them by hunk, /undo reverts.", "dim")]])
        if ended.unsaved:
            self._screen.warn(f"Still unsaved in an editor: {', '.join(ended.unsaved)}")
        if ended.status in ("failed", "limited"):
            self._screen.say(("/retry goes on from here.", "dim"))
        await self._hand_back()

    async def _hand_back(self) -> None:
        """What the turn did not read must not slip into the next one."""
        if not self._steers or (await self.agent.info()).status != "idle":
            return
        steers, self._steers = self._steers, {}
        for item in reversed(await self.agent.queue()):
            if item.item_id in steers:
                await self.agent.remove_queued(item.item_id)
                steers[item.item_id]()
                self._surface.hand_back(item.text)

    def _begin_asking(self, approval: Approval) -> None:
        if approval.kind == "deferred":
            how = f"agentls approvals answer {approval.approval_id} RESULT"
            self._screen.say(f"{approval.tool} waits for its result: {how}")
        elif approval.approval_id not in self._asking:
            self._asking[approval.approval_id] = self._spawn(self._ask(approval))

    async def _ask(self, approval: Approval) -> None:
        named = approval.agent_id != self.agent.id
        self._transcript.saw_diff(approval.agent_id, approval.call_id, approval.diff)
        async with self._floor:
            while True:
                with self._screen.dialogue() as screen:
                    try:
                        dialogue = Dialogue(screen, Questions(self._surface))
                        answer = await dialogue.decide(approval, named=named, can_skip=False)
                    except EOFError:
                        answer = None
                    except asyncio.CancelledError:
                        if approval.approval_id not in self._asking and not self._stopping:
                            screen.say(("It was settled elsewhere.", "dim"))
                        raise
                try:
                    refusal = Answer(decision="deny")
                    return await self._client.respond(approval.approval_id, answer or refusal)
                except AgentlsError as error:
                    if error.kind in ("already_answered", "unknown_approval"):
                        return None
                    self._screen.warn(f"The answer was not taken: {error.message}")

    def _changed(self, change: AgentChanged) -> None:
        agent = change.agent
        if agent.agent_id == self.agent.id:
            self.info, self.deleted = agent, change.deleted
        elif self.agent.id in self._client.lineage(agent.agent_id):
            self._others.pop(agent.agent_id, None)
            if agent.step:
                self._others[agent.agent_id] = f"[{one_line(agent.name, 30)}] {agent.step}"
        self._draw()

    def _draw(self) -> None:
        self._stopping &= self.busy
        if self.busy or self._others:
            self._working.set()
        else:
            self._working.clear()
        self._surface.redraw()

    def update_footer(self) -> None:
        lines: list[Line] = []
        step = None
        if self._working.is_set() and not self._asking:
            lines += self._transcript.output + self._transcript.checklist
            others = list(self._others.values())[:MAX_LIVE_ROWS]
            lines += [[("  " + one_line(other), "magenta")] for other in others]
            step = "Stopping" if self._stopping else f"{self.info.step or 'Working'} · Esc stops"
        lines += [[("queued: ", "dim"), one_line(q.text)] for q in self._queue[:MAX_LIVE_ROWS]]
        self._screen.set_footer(lines, step)

    async def _animate(self) -> None:
        while await self._working.wait():
            self._surface.redraw()
            await asyncio.sleep(SPINNER_SECONDS)
