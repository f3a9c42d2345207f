"""What a conversation spends: requests, tokens, money, calls and time."""

import time
from collections.abc import Awaitable

from agentls.conversation.change import Commit
from agentls.conversation.records import Identity, Progress
from agentls.conversation.store import ledger
from agentls.store.database import Database, Write
from agentls_protocol.usage import Spending, Usage


class Account:
    def __init__(self, db: Database, owner: Identity, progress: Progress, commit: Commit) -> None:
        self._db = db
        self._owner = owner
        self._progress = progress
        self._commit = commit
        self._counting_since: float | None = None

    def count(self, model: str, usage: Usage) -> Write:
        """For the agent and its open turn. Commit the result."""
        turn = self._progress.open_turn
        self._progress.usage += usage
        if turn:
            turn.usage += usage
        return ledger.add(self._owner, turn, model, usage)

    def count_elsewhere(self, spent: Spending) -> Write:
        tokens = {"input_tokens": spent.input_tokens, "output_tokens": spent.output_tokens}
        return self.count(spent.source, Usage(**tokens, cost=spent.cost))

    def begin_request(self, model: str, estimate: Usage) -> Awaitable[object]:
        """The estimate counts if the process dies before `end_request`."""
        self._progress.sent = (model, estimate)
        return self._commit()

    def end_request(self, model: str, usage: Usage | None) -> Awaitable[object]:
        self._progress.sent = None
        return self._commit(self.count(model, usage)) if usage else self._commit()

    async def settle_lost_request(self) -> None:
        """Count the request that was under way when a process died."""
        if sent := self._progress.sent:
            await self.end_request(*sent)

    async def spent_by_family(self, agent_id: str, turn_id: str | None) -> Usage:
        return await ledger.spent_by_family(self._db, agent_id, turn_id)

    def count_time(self, counting: bool) -> None:
        self.note_time()
        self._counting_since = time.monotonic() if counting else None

    def note_time(self) -> None:
        """Bring the seconds of the agent and its turn up to now."""
        if self._counting_since is not None and (turn := self._progress.turn):
            now = time.monotonic()
            turn.seconds += now - self._counting_since
            self._progress.seconds += now - self._counting_since
            self._counting_since = now
