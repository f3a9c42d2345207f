"""Loads agents, each once, and knows which of them run."""

from collections.abc import Collection, Sequence
from weakref import WeakValueDictionary

from agentls.conversation.store import agents, summaries
from agentls.store.database import Database
from agentls.supervisor.agent import Agent
from agentls.supervisor.extension import SupervisorExtension
from agentls.supervisor.host import Host
from agentls.system.bounded import drop_oldest
from agentls.system.leases import Leases
from agentls.system.waking import Signal
from agentls.turn.turn import Turn
from agentls_protocol.agents import AgentInfo, Agents, ListParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

MAX_IDLE_LOADED = 64


class Registry:
    def __init__(
        self,
        db: Database,
        leases: Leases,
        host: Host,
        signal: Signal,
        extensions: Sequence[SupervisorExtension],
    ) -> None:
        self.running: dict[str, Turn] = {}
        """By agent."""
        self._db = db
        self._leases = leases
        self._host = host
        self._signal = signal
        self._extensions = extensions
        self._loaded: WeakValueDictionary[str, Agent] = WeakValueDictionary()
        self._recent: dict[str, Agent] = {}

    @property
    def loaded_count(self) -> int:
        return len(self._loaded)

    async def get(self, agent_id: str) -> Agent:
        """Claim it to be sure that it is up to date, or else `refresh` it."""
        if not (agent := self._loaded.get(agent_id)):
            stored = await agents.read(self._db, agent_id)
            parent = await self.get(stored.parent_id) if stored.parent_id else None
            services = self._leases, self._host, self._signal, self._observe
            agent = self._loaded.setdefault(agent_id, Agent(self._db, stored, parent, *services))
        self._recent.pop(agent_id, None)
        self._recent[agent_id] = agent
        drop_oldest(self._recent, MAX_IDLE_LOADED)
        return agent

    async def find(self, agent_id: str) -> Agent | None:
        try:
            return await self.get(agent_id)
        except AgentlsError as error:
            if error.kind != "unknown_agent":
                raise
            return None

    def of(self, turn: Turn) -> Agent:
        """The agent of a turn that runs."""
        return self._loaded[turn.conversation.id]

    async def family_ids(self, agent: Agent) -> list[str]:
        """The agent, then its descendants."""
        return await agents.family_ids(self._db, agent.id)

    async def search(self, workspaces: Collection[str], wish: ListParams) -> Agents:
        """Without loading any."""
        found = await summaries.list_agents(self._db, workspaces, wish)
        found.agents = [self._at_present(stored) for stored in found.agents]
        return found

    def note_running(self, agent: Agent, turn: Turn | None) -> None:
        agent.turn = turn
        for turns in (self.running, *(member.family_turns for member in agent.lineage)):
            if turn:
                turns[agent.id] = turn
            else:
                del turns[agent.id]

    def unload(self, agent_id: str) -> None:
        if agent := self._loaded.pop(agent_id, None):
            agent.checked_in_era = None  # Whoever still holds it must find that it is gone.
        self._recent.pop(agent_id, None)

    def _at_present(self, stored: AgentInfo) -> AgentInfo:
        if turn := self.running.get(stored.agent_id):
            return self.of(turn).info()
        if stored.status == "interrupted" and self._leases.held_elsewhere(stored.agent_id):
            stored.status = "running"
        return stored

    def _observe(self, agent: Agent, event: Json) -> None:
        for extension in self._extensions:
            extension.observe(agent, event)
