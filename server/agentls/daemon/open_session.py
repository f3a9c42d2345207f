"""A session as its front end holds it, with the way to call the daemon."""

from collections.abc import Callable
from pathlib import Path

from agentls.daemon.handlers.table import Handlers
from agentls.daemon.link import Hello, Link
from agentls.daemon.session import Session
from agentls.daemon.workspaces import Workspaces
from agentls.supervisor.lifecycle import Lifecycle
from agentls.supervisor.registry import Registry
from agentls.supervisor.supervisor import Supervisor
from agentls_protocol.editor import NativeOptions
from agentls_protocol.methods import Method, P, R
from agentls_protocol.wire import Json


class OpenSession(Session):
    def __init__(
        self,
        hello: Hello,
        link: Link,
        options: NativeOptions,
        *,
        registry: Registry,
        handlers: Handlers,
        workspaces: Workspaces,
        supervisor: Supervisor,
        lifecycle: Lifecycle,
        sent_away: Callable[[], bool],
    ) -> None:
        super().__init__(hello, link, options, registry)
        self._handlers = handlers
        self._workspaces = workspaces
        self._supervisor = supervisor
        self._lifecycle = lifecycle
        self._sent_away = sent_away

    async def call(self, method: Method[P, R], params: P) -> R:
        return await self._handlers.call(self, method, params)

    async def dispatch(self, name: str, params: object) -> Json | None:
        """`call`, from and to JSON. It raises nothing but `AgentlsError`."""
        return await self._handlers.dispatch(self, name, params)

    async def add_root(self, path: Path) -> None:
        await self._workspaces.add_root(self, path)

    def remove_root(self, path: Path) -> None:
        self._workspaces.remove_root(self, path)

    async def switch_profile(self, agent_id: str, name: str) -> None:
        await self._lifecycle.switch_profile(await self.agent(agent_id), name)

    def team_at_work(self, lead_id: str) -> bool:
        return any(agent.id == lead_id for agent in self._supervisor.tended())

    def leave(self) -> None:
        """The connection is lost, so a request that is cancelled from now on cancels no turn."""
        self.gone = True

    async def close(self) -> None:
        self.leave()
        cancels = self.options.cancel_on_exit and not self._sent_away()
        if self._workspaces.disconnect(self) and cancels:
            await self._supervisor.cancel_all(starter=self)
