"""Turns whose id a client has chosen, so that it can safely send a prompt again."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from weakref import WeakValueDictionary

from agentls.conversation.store import turns
from agentls.conversation.store.snapshot import result_of
from agentls.store.database import Database
from agentls.supervisor.agent import Agent
from agentls.supervisor.supervisor import Supervisor
from agentls.turn.client import Client
from agentls.turn.turn import Turn
from agentls_protocol.agents import TurnResult
from agentls_protocol.errors import AgentlsError


@dataclass
class NamedTurns:
    _db: Database
    _supervisor: Supervisor
    _starting: WeakValueDictionary[str, asyncio.Lock] = field(default_factory=WeakValueDictionary)

    async def once(
        self, agent: Agent, turn_id: str, client: Client, start: Callable[[], Awaitable[Turn]]
    ) -> Turn | TurnResult:
        """Starts the turn, joins or resumes it, or gives its result."""
        async with self._starting.setdefault(turn_id, asyncio.Lock()), agent.claimed():
            if agent.progress.turn and agent.progress.turn.turn_id == turn_id:
                return await self._supervisor.resume(agent, client)
            if not await self._db.scan(lambda db: turns.exists(db, turn_id)):
                return await start()
            if result := await self._db.scan(lambda db: result_of(db, agent.id, turn_id)):
                return result
            raise AgentlsError("conflict", f"The turn id {turn_id} is taken. Choose another.")
