"""A loaded conversation, with its place in a family, its lease and its running turn."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager
from pathlib import Path

from agentls.conversation.conversation import Conversation
from agentls.conversation.records import Progress, Spec
from agentls.conversation.store.agents import Stored
from agentls.conversation.store.summaries import describe
from agentls.store.database import Database
from agentls.supervisor.added_folders import still_there
from agentls.supervisor.host import Host
from agentls.system.leases import Leases
from agentls.system.waking import Signal
from agentls.turn.client import Client
from agentls.turn.step import Live
from agentls.turn.turn import Turn
from agentls.workspace.disk.paths import outermost, root_of
from agentls_protocol.agents import AgentChanged, AgentInfo, AgentStatus
from agentls_protocol.approvals import Approval, ApprovalChanged
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

WAIT = "Wait for it, or cancel it."


class Agent:
    """It is its conversation's `Audience`."""

    def __init__(
        self,
        db: Database,
        stored: Stored,
        parent: "Agent | None",
        leases: Leases,
        host: Host,
        signal: Signal,
        observe: Callable[["Agent", Json], None],
    ) -> None:
        self.conversation = Conversation(db, stored, self)
        self.id = stored.id
        self.workspace = self.conversation.workspace
        self.parent = parent
        self.turn: Turn | None = None
        """The turn that runs in this process."""
        self.family_turns: dict[str, Turn] = {}
        """By agent, those that run for it and its descendants."""
        self.starter: Client | None = None
        """The last client that started a turn."""
        self.checked_in_era: int | None = None
        """While the leases' era lasts, only this process can have changed the agent."""
        self.errand: asyncio.Task[object] | None = None
        """A compaction or a client's command, between turns."""
        """A compaction that runs outside any turn."""
        self.live: Live | None = None
        self._leases = leases
        self._host = host
        self._signal = signal
        self._observe = observe
        self._holders = 0
        self._loading = asyncio.Lock()
        self._control = asyncio.Lock()

    @property
    def spec(self) -> Spec:
        return self.conversation.spec

    @property
    def progress(self) -> Progress:
        return self.conversation.progress

    @property
    def roots(self) -> list[Path]:
        """Its own, then the folders that were added to it or to an ancestor."""
        own = self.conversation.roots
        added = [path for one in self.lineage for path in still_there(one.spec.options.add_dirs)]
        return [*own, *(path for path in outermost(added) if not root_of(path, own))]

    @property
    def lineage(self) -> Iterator["Agent"]:
        """The agent, then its ancestors."""
        agent: Agent | None = self
        while agent:
            yield agent
            agent = agent.parent

    @property
    def waits_for_answer(self) -> bool:
        return bool(self.conversation.approvals.waiting)

    @property
    def unsettled(self) -> bool:
        """A turn may be about to start."""
        return self._control.locked()

    @property
    def held_elsewhere(self) -> bool:
        return self._leases.held_elsewhere(self.id)

    @property
    def status(self) -> AgentStatus:
        if self.waits_for_answer or (self.turn and self.turn.needs_client):
            return "waiting"
        if not (self.turn or self.progress.open_turn):
            return "idle"
        return "running" if self.turn or self.held_elsewhere else "interrupted"

    def info(self) -> AgentInfo:
        conversation = self.conversation
        return describe(
            self.spec,
            self.progress,
            agent_id=self.id,
            workspace=conversation.workspace_uri,
            parent_id=conversation.parent_id,
            microphone=self.live.listening if self.live else None,
            archived=conversation.archived,
            updated_at=conversation.updated_at,
            seq=conversation.log.published,
            status=self.status,
            step=self.turn.activity if self.turn else None,
        )

    def require_no_talk(self) -> None:
        if self.live:
            raise AgentlsError(
                "agent_busy", f"{self.id} is in a live conversation. End that first."
            )

    def require_idle(self, advice: str = WAIT, *, interrupted_too: bool = True) -> None:
        if self.turn or self.waits_for_answer:
            raise busy(self.conversation, advice)
        if interrupted_too and self.progress.open_turn:
            message = f"A turn of {self.id} was interrupted. Resume or cancel it first."
            raise AgentlsError("agent_busy", message)

    def publish(self, event: Json) -> None:
        turn = self.progress.turn
        public = bool(turn and turn.trigger and turn.turn_id == event.get("turnId"))
        self._host.publish(self.workspace, [agent.id for agent in self.lineage], event, public)
        self._observe(self, event)

    def approval_changed(self, approval: Approval, *, pending: bool) -> None:
        if approval.kind != "deferred":
            changed = ApprovalChanged(approval=approval, pending=pending)
            self._host.broadcast(self.workspace, "approval/changed", changed)

    def changed(self, *, deleted: bool = False) -> None:
        changed = AgentChanged(agent=self.info(), deleted=deleted)
        self._host.broadcast(self.workspace, "agent/changed", changed)
        self._signal.stir()

    @asynccontextmanager
    async def claimed(self) -> AsyncIterator[Conversation]:
        """No other process changes the agent meanwhile."""
        async with self._loading:
            if not self._holders:
                await self._claim()
            self.hold()
        try:
            yield self.conversation
        finally:
            self.release()

    @asynccontextmanager
    async def controlled(self) -> AsyncIterator[Conversation]:
        """Claimed, and one at a time: for whatever starts, ends or rearranges turns."""
        try:
            async with self._control, self.claimed():
                yield self.conversation
        finally:
            self._signal.stir()

    def hold(self) -> None:
        """Prolong a claim until `release`."""
        self._holders += 1

    def release(self) -> None:
        self._holders -= 1
        if self.conversation.log.failure and self.turn and self.turn.resting:
            self.turn.interrupt()  # No answer could be stored while it holds on to the lost write.
        if not self._holders:
            self.conversation.close()
            self._leases.release(self.id)

    async def refresh(self) -> None:
        """Take in what another process may have changed."""
        async with self._loading:
            if not self._holders:
                await self.conversation.refresh()

    async def _claim(self) -> None:
        if not self._leases.acquire(self.id):
            raise running_elsewhere(self.id)
        try:
            era = self._leases.era
            await self.conversation.open(check=self.checked_in_era != era)
            self.checked_in_era = era
        except BaseException:
            self._leases.release(self.id)
            raise


def busy(conversation: Conversation, advice: str = WAIT) -> AgentlsError:
    state = "waits for an answer" if conversation.approvals.waiting else "is in a turn"
    return AgentlsError("agent_busy", f"The agent {conversation.id} {state}. {advice}")


def running_elsewhere(agent_id: str) -> AgentlsError:
    message = f"The agent {agent_id} is running in another agentls process."
    return AgentlsError("agent_busy", message)
