"""The one way to change a team."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from weakref import WeakValueDictionary

from agentls.store.database import Database
from agentls.supervisor.agent import Agent
from agentls.system.waking import Signal
from agentls.teams.store import TeamStore
from agentls.teams.team import Team, lead_of


class Teams:
    def __init__(self, db: Database, signal: Signal) -> None:
        self.changes = 0
        """Counts the changes to any team, for those who wait for one."""
        self.listeners: list[Callable[[Agent], None]] = []
        """Told the lead of a team that has changed."""
        self._db = db
        self._signal = signal
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    def store_of(self, agent: Agent) -> TeamStore:
        return TeamStore(self._db, lead_of(agent).id)

    @asynccontextmanager
    async def changing(self, agent: Agent, *, quietly: bool = False) -> AsyncIterator[Team]:
        """The agent's team, for one caller at a time. An error leaves it as it was."""
        lead, store = lead_of(agent), self.store_of(agent)
        async with self._locks.setdefault(lead.id, asyncio.Lock()), lead.claimed() as conversation:
            team = Team(lead, store, *await store.load())
            yield team
            if parts := team.finish():
                try:
                    await conversation.commit(*parts)
                finally:
                    self.changes += 1
                    self._signal.stir()
                    for listener in () if quietly else self.listeners:
                        listener(lead)

    async def changed_since(self, seen: int, timeout: float) -> None:
        """Another process's changes go unnoticed, hence the timeout."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._signal.until(lambda: self.changes != seen), timeout)
