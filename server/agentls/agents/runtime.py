"""The daemon's agents, and the services that their turns share."""

import asyncio
import logging
from collections.abc import Callable, Coroutine
from functools import partial
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from agentls.agents.agent import Agent, read_agent
from agentls.agents.extension import Extension
from agentls.agents.guides import Guides
from agentls.agents.host import Host
from agentls.agents.turn import Turn
from agentls.config.loader import ConfigLoader, Configuration
from agentls.config.locations import Locations
from agentls.masking.mask import Masks
from agentls.mcp.pool import McpPool
from agentls.models.pool import Models
from agentls.sandbox.sandbox import Sandbox, probe_sandbox
from agentls.store.database import Database
from agentls.system.bounded import drop_oldest
from agentls.system.leases import Leases
from agentls.tools.catalog import builtin_tools
from agentls.tools.shell.jobs import Jobs
from agentls.workspace.service import FileService
from agentls_protocol.errors import AgentlsError

T = TypeVar("T")
MAX_IDLE_LOADED = 64

logger = logging.getLogger(__name__)


class Runtime:
    def __init__(self, locations: Locations, host: Host) -> None:
        self.locations = locations
        self.host = host
        self.db = Database(locations.state / "agents.db")
        self.files = FileService(locations)
        self.models = Models(locations)
        self.masks = Masks(locations)
        self.guides = Guides()
        self.mcp = McpPool()
        self.jobs = Jobs()
        self.tools = builtin_tools(self.jobs)
        self.extensions: list[Extension] = []
        self.running: dict[str, Turn] = {}
        """By agent."""
        self.closing = False
        self.loaded: WeakValueDictionary[str, Agent] = WeakValueDictionary()
        self._recent: dict[str, Agent] = {}
        self._tasks: set[asyncio.Task[Any]] = set()
        self._watchers: set[asyncio.Future[None]] = set()

    async def start(self) -> None:
        """Add the extensions first."""
        self.tool_names = {tool.name for tool in self.tools}.union(
            *(extension.tool_names for extension in self.extensions)
        )
        self.loader = ConfigLoader(self.locations, self.tool_names)
        await self.db.open()
        self.leases = Leases(self.locations.state / "leases")
        self._probe = self.spawn(probe_sandbox())

    async def aclose(self) -> None:
        """Turns that still run stay open in the store, for the next process to resume."""
        self.closing = True
        for extension in self.extensions:
            await extension.aclose()
        for turn in self.running.values():
            turn.interrupt()
        await asyncio.gather(*(turn.over.wait() for turn in list(self.running.values())))
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
        await asyncio.gather(self.jobs.aclose(), self.mcp.aclose(), self.models.aclose())
        await self.files.aclose()
        await self.db.aclose()

    async def sandbox(self) -> Sandbox:
        return self._probe.result() if self._probe.done() else await asyncio.shield(self._probe)

    async def configuration(self, workspace: Path, config_dir: Path | None) -> Configuration:
        return self.loader.cached(workspace, config_dir) or await asyncio.to_thread(
            self.loader.load, workspace, config_dir
        )

    async def agent(self, agent_id: str) -> Agent:
        """Claim it to be sure that it is up to date, or else `refresh` it."""
        if not (agent := self.loaded.get(agent_id)):
            stored = await self.db.read(partial(read_agent, agent_id=agent_id))
            parent = await self.agent(stored.parent_id) if stored.parent_id else None
            agent = self.loaded.setdefault(agent_id, Agent(self, agent_id, stored, parent))
        self._recent.pop(agent_id, None)
        self._recent[agent_id] = agent
        drop_oldest(self._recent, MAX_IDLE_LOADED)
        return agent

    def unload(self, agent_id: str) -> None:
        if agent := self.loaded.pop(agent_id, None):
            agent.checked_in_era = None  # Whoever still holds it must find that it is gone.
        self._recent.pop(agent_id, None)

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """A task that nobody has to await. It is cancelled when the daemon stops."""
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def stirred(self) -> None:
        """Something that `until` may wait for has changed."""
        for watcher in self._watchers:
            if not watcher.done():
                watcher.set_result(None)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            watcher = asyncio.get_running_loop().create_future()
            self._watchers.add(watcher)
            try:
                await watcher
            finally:
                self._watchers.discard(watcher)

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        error = None if task.cancelled() else task.exception()
        if isinstance(error, AgentlsError):
            logger.warning("%s", error.message)
        elif error:
            logger.error("A background task failed", exc_info=error)
