"""A stored agent, loaded. Memory changes at once, and `commit` makes the change last."""

import asyncio
import sqlite3
import time
from collections.abc import AsyncIterator, Awaitable, Iterator
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from agentls.agents.approvals import Pending, read_pending
from agentls.agents.entries import insert_entry, read_context
from agentls.agents.history import History
from agentls.agents.host import Client
from agentls.agents.log import Log
from agentls.agents.queues import Item, read_queue
from agentls.agents.records import Progress, Spec, stored_path
from agentls.agents.summaries import LAST_SEQ, describe, unknown_agent
from agentls.store.database import Write, encode
from agentls_protocol.agents import AgentChanged, AgentInfo, AgentStatus
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.agents.runtime import Runtime
    from agentls.agents.turn import Turn


class Stored(NamedTuple):
    workspace: str
    parent_id: str | None
    archived: bool
    version: int
    updated_at: float
    progress: str
    spec: str
    seq: int
    queue: list[Item]
    pending: dict[str, Pending]


def read_agent(connection: sqlite3.Connection, agent_id: str) -> Stored:
    row = connection.execute(
        "SELECT workspace, parent_id, archived, version, updated_at, progress, spec,"
        f" {LAST_SEQ} FROM agents WHERE id = ?",
        (agent_id,),
    ).fetchone()
    if row is None:
        raise unknown_agent(agent_id)
    return Stored._make(
        (*row, read_queue(connection, agent_id), read_pending(connection, agent_id))
    )


class Agent:
    spec: Spec
    progress: Progress
    archived: bool
    updated_at: float
    queue: list[Item]
    pending: dict[str, Pending]
    _stored_spec: Spec
    _version: int
    _history: History | None

    def __init__(
        self, runtime: "Runtime", agent_id: str, stored: Stored, parent: "Agent | None"
    ) -> None:
        self.runtime = runtime
        self.id = agent_id
        self.workspace = stored_path(stored.workspace)
        self.workspace_uri = stored.workspace
        self.parent = parent
        self.log = Log(runtime.db, agent_id, stored.seq, self._publish)
        self.turn: Turn | None = None
        """The turn that runs in this process."""
        self.starter: Client | None = None
        """The last client that started a turn."""
        self.checked_in_era: int | None = None
        """While the leases' era lasts, only this process can have changed the agent."""
        self.compacting: asyncio.Task[object] | None = None
        """A compaction that runs outside any turn."""
        self._holders = 0
        self._loading = asyncio.Lock()
        self._control = asyncio.Lock()
        self._adopt(stored)

    @property
    def roots(self) -> list[Path]:
        return [stored_path(root) for root in self.spec.roots]

    @property
    def history(self) -> History:
        assert self._history, "only a claimed agent has its history"
        return self._history

    @property
    def lineage(self) -> Iterator["Agent"]:
        """The agent, then its ancestors."""
        agent: Agent | None = self
        while agent:
            yield agent
            agent = agent.parent

    @property
    def unsettled(self) -> bool:
        """A turn may be about to start."""
        return self._control.locked()

    @property
    def status(self) -> AgentStatus:
        if self.pending or (self.turn and self.turn.needs_client):
            return "waiting"
        if not (self.turn or self.progress.open_turn):
            return "idle"
        running = self.turn or self.runtime.leases.held_elsewhere(self.id)
        return "running" if running else "interrupted"

    def info(self) -> AgentInfo:
        return describe(
            self.spec,
            self.progress,
            agent_id=self.id,
            workspace=self.workspace_uri,
            parent_id=self.parent.id if self.parent else None,
            archived=self.archived,
            updated_at=self.updated_at,
            seq=self.log.published,
            status=self.status,
            step=self.turn.step if self.turn else None,
        )

    def announce(self, *, deleted: bool = False) -> None:
        changed = AgentChanged(agent=self.info(), deleted=deleted)
        self.runtime.host.broadcast(self.workspace, "agent/changed", changed)
        self.runtime.stirred()

    def amend(self, **changes: object) -> None:
        self.spec = self.spec.model_copy(update=changes)

    def commit(self, *parts: Event | Write) -> Awaitable[None]:
        """Store these with all that changed in memory, as one. A cancel does not stop it."""
        assert self._holders, "only a claimed agent may change"
        if self.log.failure:
            raise self.log.failure
        if self.turn:
            self.turn.note_time()
        events = [part.to_json() for part in parts if isinstance(part, Event)]
        writes = [part for part in parts if not isinstance(part, Event)]
        entries, self.history.unstored = self.history.unstored, []
        spec = None if self.spec is self._stored_spec else encode(self.spec.to_json())
        self._stored_spec, self.updated_at = self.spec, time.time()
        values = (self.updated_at, self.archived, encode(self.progress.to_json()), spec)
        version, self._version = self._version, self._version + 1
        last_seq = self.log.next_seq(len(events))

        def write(connection: sqlite3.Connection) -> None:
            updated = connection.execute(
                "UPDATE agents SET version = version + 1, updated_at = ?, archived = ?,"
                " progress = ?, spec = coalesce(?, spec) WHERE id = ? AND version = ?",
                (*values, self.id, version),
            )
            if not updated.rowcount:
                raise AgentlsError("storage", f"An earlier change to {self.id} was not stored.")
            for entry in entries:
                insert_entry(connection, self.id, entry, last_seq)
            for extra in writes:
                extra(connection)

        return asyncio.shield(self.log.append(events, write))

    async def move_head(self, head: int) -> None:
        """Go to another branch. The next commit stores the move."""
        context = await self.runtime.db.read(partial(read_context, agent_id=self.id, head=head))
        self.progress.head = head
        self._history = History(self.progress, context)

    @asynccontextmanager
    async def claimed(self) -> AsyncIterator[None]:
        """No other process changes the agent meanwhile."""
        async with self._loading:
            if not self._holders:
                await self._claim()
            self.hold()
        try:
            yield
        finally:
            self.release()

    @asynccontextmanager
    async def controlled(self) -> AsyncIterator[None]:
        """Claimed, and one at a time: for whatever starts, ends or rearranges turns."""
        try:
            async with self._control, self.claimed():
                yield
        finally:
            self.runtime.stirred()

    def hold(self) -> None:
        """Prolong a claim until `release`."""
        self._holders += 1

    def release(self) -> None:
        self._holders -= 1
        if self.log.failure and self.turn and self.turn.resting:
            self.turn.interrupt()  # No answer could be stored while it holds on to the lost write.
        if not self._holders:
            self.runtime.leases.release(self.id)

    async def refresh(self) -> None:
        """Take in what another process may have changed."""
        async with self._loading:
            if not self._holders:
                await self._reload()

    async def _claim(self) -> None:
        if not self.runtime.leases.acquire(self.id):
            raise AgentlsError(
                "agent_busy", f"The agent {self.id} is running in another agentls process."
            )
        try:
            era = self.runtime.leases.era
            if self.checked_in_era != era or self.log.failure:
                await self._reload()
                self.checked_in_era = era
            if self._history is None:
                await self.move_head(self.progress.head)
        except BaseException:
            self.runtime.leases.release(self.id)
            raise

    async def _reload(self) -> None:
        db = self.runtime.db
        versions = await db.rows("SELECT version FROM agents WHERE id = ?", self.id)
        if versions != [(self._version,)] or self.log.failure:
            stored = await db.read(partial(read_agent, agent_id=self.id))
            await self.log.catch_up(stored.seq)
            self._adopt(stored)

    def _adopt(self, stored: Stored) -> None:
        self.spec = self._stored_spec = Spec.model_validate_json(stored.spec)
        self.progress = Progress.model_validate_json(stored.progress)
        self.archived = bool(stored.archived)
        self.updated_at = stored.updated_at
        self.queue = stored.queue
        self.pending = stored.pending
        self._version = stored.version
        self._history = None

    def _publish(self, event: Json) -> None:
        self.runtime.host.publish(self, event)
        for extension in self.runtime.extensions:
            extension.observe(self, event)
