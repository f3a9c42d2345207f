"""A turn while it runs in this process. All that must survive a crash is in its record."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from agentls.conversation.approvals import Pending
from agentls.conversation.conversation import Conversation
from agentls.conversation.records import TurnRecord
from agentls.models.model import Model
from agentls.system.tasks import log_failure
from agentls.turn.client import Client
from agentls.turn.step import Setup
from agentls_protocol.agents import TurnResult
from agentls_protocol.approvals import Answer, Approval
from agentls_protocol.errors import AgentlsError

INTERRUPT_AGAIN_SECONDS = 0.02
_AWAITED = {
    "approval": "approval",
    "question": "an answer",
    "deferred": "a result",
    "plan": "approval",
}


class Turn:
    def __init__(
        self,
        conversation: Conversation,
        record: TurnRecord,
        starter: Client | None,
        client: Client | None,
    ) -> None:
        self.conversation = conversation
        self.record = record
        self.id = record.turn_id
        self.starter = starter
        """The client that is prompted for approvals."""
        self.client = client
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
        self.calls: dict[str, Callable[[str], None]] = {}
        """The calls that are on their way now, each with the way to stream its output."""
        self.needs_client = False
        self.over = asyncio.Event()
        self.lost: AgentlsError | None = None
        """Why it is over without a stored end."""
        self._setup: Setup | None = None
        self._activity = "Starting"
        self._pauses = 0
        self._prompts: dict[str, asyncio.Task[None]] = {}

    @property
    def setup(self) -> Setup:
        """That of its current step."""
        assert self._setup, "the turn is not prepared"
        return self._setup

    @property
    def prepared(self) -> bool:
        return self._setup is not None

    def prepare(self, setup: Setup) -> None:
        self._setup = setup

    async def model(self, name: str | None = None) -> Model:
        setup = self.setup
        if setup.live and not name:
            return await setup.live.model(setup)
        name = name or (setup.fallback_model if self.on_fallback else None) or setup.model_name
        return await setup.load_model(name, self.show)

    @property
    def activity(self) -> str:
        for approval in self.conversation.approvals.waiting:
            return f"Waiting for {_AWAITED[approval.kind]}: {approval.title}"
        if self.needs_client:
            return "Waiting for a client, whose model and keys it needs"
        return self._activity

    def show(self, activity: str) -> None:
        if activity != self._activity:
            self._activity = activity
            self.conversation.announce()

    @property
    def resting(self) -> bool:
        """It only waits, and would lose nothing if the daemon stopped."""
        return self._pauses >= max(len(self.calls), 1)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For a wait that a restart can take up again."""
        self._pauses += 1
        self._pace_changed()
        try:
            yield
        finally:
            self._pauses -= 1
            self._pace_changed()

    def call_ended(self, call_id: str) -> None:
        if self.calls.pop(call_id, None) and self.resting:
            self._pace_changed()

    async def wait_for(self, pending: Pending) -> Answer:
        """From any client. The one that started the turn is prompted."""
        approval = pending.approval
        try:
            with self.paused():
                self._prompt(approval)
                await pending.answered.wait()
        finally:
            self._end_prompt(approval)
        assert pending.answer
        return pending.answer

    def hand_to(self, starter: Client) -> None:
        self.starter = starter
        for approval in self.conversation.approvals.waiting:
            self._prompt(approval)

    def stop(self, *, graceful: bool) -> None:
        self.stopping = True
        if not graceful:
            self.cancelled = True
            self.interrupt()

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

    def _pace_changed(self) -> None:
        """Time that is spent waiting for a person does not count."""
        conversation = self.conversation
        for_person = self.resting and (conversation.approvals.waiting or self.needs_client)
        conversation.account.count_time(self.work is not None and not for_person)
        conversation.announce()

    def _prompt(self, approval: Approval) -> None:
        client, approvals, key = self.starter, self.conversation.approvals, approval.approval_id
        if not client or client.gone or approval.background or approval.kind == "deferred":
            return

        async def prompt() -> None:
            if (answer := await client.prompt(approval)) and approvals.awaits(key):
                del self._prompts[key]
                await approvals.respond(key, answer)

        self._end_prompt(approval)
        if approvals.awaits(key):
            self._prompts[key] = asyncio.create_task(prompt())
            self._prompts[key].add_done_callback(log_failure)

    def _end_prompt(self, approval: Approval) -> None:
        if prompting := self._prompts.pop(approval.approval_id, None):
            prompting.cancel()
