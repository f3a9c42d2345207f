"""A turn while it runs in this process. All that must survive a crash is in its record."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from agentls.agents.host import Client
from agentls.agents.records import TurnRecord
from agentls.agents.setup import Setup, make_setup, warn
from agentls.models.model import Model
from agentls.models.types import Message
from agentls.store.database import Write
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import MessageAdded
from agentls_protocol.wire import Json

if TYPE_CHECKING:
    from agentls.agents.agent import Agent
    from agentls.agents.gate import Gate

INTERRUPT_AGAIN_SECONDS = 0.02


class Turn:
    def __init__(self, agent: "Agent", record: TurnRecord, starter: Client | None) -> None:
        self.agent = agent
        self.runtime = agent.runtime
        self.record = record
        self.id = record.turn_id
        self.starter = starter
        """The client that is prompted for approvals."""
        self.client = starter or self.runtime.host.latest_client(agent.workspace)
        """The client whose environment it uses."""
        self.work: asyncio.Task[object] | None = None
        self.cancelled = False
        self.stopping = False
        """End once the round is over."""
        self.on_fallback = False
        self.unattached = 0
        """Up to this entry, attachments are not sent."""
        self.streamed: list[str] = []
        """The text of a reply that has not ended."""
        self.gates: dict[str, Gate] = {}
        """The calls that are on their way now."""
        self.needs_client = False
        self.over = asyncio.Event()
        self.lost: AgentlsError | None = None
        """Why it is over without a stored end."""
        self._setup: Setup | None = None
        self._step = "Starting"
        self._pauses = 0
        self._clock = time.monotonic()

    @property
    def setup(self) -> Setup:
        assert self._setup, "the turn is not prepared"
        return self._setup

    @property
    def prepared(self) -> bool:
        return self._setup is not None

    @property
    def step(self) -> str:
        if waiting := next(iter(self.agent.pending.values()), None):
            what = {"approval": "approval", "question": "an answer", "deferred": "a result"}
            return f"Waiting for {what[waiting.approval.kind]}: {waiting.approval.title}"
        return self._step

    @property
    def resting(self) -> bool:
        """It only waits, and would lose nothing if the daemon stopped."""
        return self._pauses >= max(len(self.gates), 1)

    def set_step(self, step: str) -> None:
        if step != self._step:
            self._step = step
            self.agent.announce()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For a wait that a restart can take up again."""
        self.note_time()
        self._pauses += 1
        self.agent.announce()
        try:
            yield
        finally:
            self.note_time()
            self._pauses -= 1
            self.runtime.stirred()

    def note_time(self) -> None:
        """Time that is spent waiting for a person does not count."""
        now = time.monotonic()
        if not (self.resting and (self.agent.pending or self.needs_client)):
            self.record.seconds += now - self._clock
            self.agent.progress.seconds += now - self._clock
        self._clock = now

    async def prepare(self) -> Setup:
        """The setup, made anew if the agent was configured or transferred meanwhile."""
        agent = self.agent
        if self.client is None:
            await self._wait_for_client()
        assert self.client
        while self._setup is None or self._setup.spec is not agent.spec:
            setup = await make_setup(agent, self.client.hello, self.id, self.record.options)
            if setup.spec is not agent.spec:
                continue
            resolved = {
                "profile_name": setup.profile.name,
                "preset": setup.policy.preset,
                "model": setup.model_name,
                "caps": setup.limits.agent,
            }
            if any(getattr(agent.spec, name) != value for name, value in resolved.items()):
                agent.amend(**resolved)
            if self._setup:
                setup.warned = self._setup.warned
            setup.spec, self._setup = agent.spec, setup
        return self._setup

    async def model(self, name: str | None = None) -> Model:
        setup = self.setup
        fallback = setup.options.fallback_model or setup.profile.fallback_model
        name = name or (fallback if self.on_fallback else None) or setup.model_name
        settings = setup.config.settings
        return await self.runtime.models.get(name, setup.hello.env, settings, self.set_step)

    async def note(
        self, text: str, *writes: Write, shown: str | None = None, extra: Json | None = None
    ) -> None:
        """Tell the model something between two rounds. Clients see `shown`, if that is given."""
        self.agent.history.add("note", Message("user", text), self.id, extra)
        added = MessageAdded(turn_id=self.id, kind="note", text=shown or text)
        await self.agent.commit(added, *writes)

    def rename(self, name: str) -> None:
        """Unlike any other change to the agent, this leaves the setup as it is."""
        current = self._setup and self._setup.spec is self.agent.spec
        self.agent.amend(name=name, named=True)
        if self._setup and current:
            self._setup.spec = self.agent.spec

    def warn(self, message: str) -> None:
        warn(self.agent, self.setup, message)

    def interrupt(self) -> None:
        if not self.work or self.work.done():
            return
        if self.work.cancelling():
            # That may be a timeout inside the turn, which will take its cancel back.
            asyncio.get_running_loop().call_later(INTERRUPT_AGAIN_SECONDS, self.interrupt)
        else:
            self.work.cancel()

    async def result(self) -> TurnResult:
        """Cancelling the wait leaves the turn alone."""
        await self.over.wait()
        if self.lost:
            raise self.lost
        assert self.record.result
        return self.record.result

    async def _wait_for_client(self) -> None:
        self.needs_client, self._step = True, "Waiting for a client, whose model and keys it needs"
        try:
            with self.paused():
                self.client = await self.runtime.host.next_client(self.agent.workspace)
        finally:
            self.needs_client = False
