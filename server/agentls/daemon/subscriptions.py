"""The agents that one client follows. A replay joins the live events with no gap and no repeat."""

import asyncio

from agentls.agents.agent import Agent
from agentls.daemon.link import Link
from agentls.system.bounded import drop_oldest
from agentls_protocol.wire import Json

MAX_SUBSCRIPTIONS = 50_000
"""Past this, the oldest one ends."""


class Subscriptions:
    def __init__(self, link: Link) -> None:
        self._link = link
        self._replayed: dict[str, int] = {}
        """By agent, the last `seq` that was sent from the store."""
        self._replaying: str | None = None
        self._one_replay = asyncio.Lock()

    def follow(self, agent_id: str) -> None:
        self._replayed.setdefault(agent_id, 0)
        drop_oldest(self._replayed, MAX_SUBSCRIPTIONS)

    def drop(self, agent_id: str) -> None:
        self._replayed.pop(agent_id, None)

    async def replay(self, agent: Agent, after: int) -> int:
        """Send the stored events after `after`, then follow. Returns the last `seq` sent."""
        async with self._one_replay:
            self._replaying = agent.id
            try:
                await agent.refresh()  # Only now, or another process's events would come twice.
                cursor = min(after, agent.log.published)
                while cursor < agent.log.published:
                    await self._link.drained()
                    if not (events := await agent.log.read(cursor)):
                        break
                    for event in events:
                        self._link.notify("agent/event", event)
                    cursor = events[-1]["seq"]
            except BaseException:
                self.drop(agent.id)  # Going on would leave a gap.
                raise
            finally:
                self._replaying = None
            self.follow(agent.id)
            self._replayed[agent.id] = cursor
            return cursor

    def deliver(self, agent: Agent, event: Json, *, public: bool) -> None:
        if agent.id == self._replaying or event["seq"] <= self._replayed.get(agent.id, 0):
            return
        if public or any(member.id in self._replayed for member in agent.lineage):
            self._link.notify("agent/event", event)
