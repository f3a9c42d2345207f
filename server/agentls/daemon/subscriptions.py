"""The agents that one client follows. A replay joins the live events with no gap and no repeat."""

import asyncio
from collections.abc import Sequence

from agentls.daemon.link import Link
from agentls.supervisor.agent import Agent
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
                cursor = min(after, agent.conversation.log.published)
                while cursor < agent.conversation.log.published:
                    await self._link.drained()
                    if not (events := await agent.conversation.log.read(cursor)):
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

    def deliver(self, lineage: Sequence[str], event: Json, *, public: bool) -> None:
        """`lineage` has the event's agent, then its ancestors."""
        if lineage[0] == self._replaying or event["seq"] <= self._replayed.get(lineage[0], 0):
            return
        if public or any(member in self._replayed for member in lineage):
            self._link.notify("agent/event", event)
