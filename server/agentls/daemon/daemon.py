"""The one object that a process's connections share."""

import asyncio
import contextlib
import os
import time
from collections.abc import Callable
from pathlib import Path

from agentls.agents.runtime import Runtime
from agentls.agents.turns import cancel_turns
from agentls.config.locations import Locations
from agentls.daemon.background import Background
from agentls.daemon.clients import Clients
from agentls.daemon.config_watch import ConfigWatch
from agentls.daemon.editor_knowledge import EditorKnowledge
from agentls.daemon.link import Hello, Link
from agentls.daemon.session import Session
from agentls.daemon.tracing import Tracing
from agentls.findings.reviews import Reviews
from agentls.teams.extension import Teams
from agentls.workspace.disk.paths import root_of
from agentls.workspace.views.buffers import BufferEvent
from agentls_protocol import __version__
from agentls_protocol.configuration import DaemonStatus, TrustStatus
from agentls_protocol.editor import NativeOptions


class Daemon:
    def __init__(self, locations: Locations, *, standalone: bool) -> None:
        self.standalone = standalone
        self.stopping = False
        """It is sending its clients away, which must not cancel their turns."""
        self.clients = Clients()
        self.runtime = Runtime(locations, self.clients)
        self.buffers = self.runtime.files.buffers
        self.knowledge = EditorKnowledge(self.clients)
        self.runtime.extensions.append(self.knowledge)
        self.teams = Teams(self.runtime)
        self.runtime.extensions.append(self.teams)
        self.reload_listeners: list[Callable[[Path], None]] = []
        """Told a workspace whose configuration has changed."""
        self.background, reviews = Background(self), Reviews(self.runtime)
        self.runtime.extensions += [self.background, reviews]
        self.findings = reviews.board
        self.clients.listeners.append(self.findings.clients_changed)
        self._tracing = Tracing()
        self._started_at = time.time()

    async def start(self) -> None:
        self.runtime.extensions.append(self._tracing)  # Last: a span starts when the rest is done.
        await self.runtime.start()
        self.buffers.listen(self._reload_on_save)
        self.findings.start()
        self.runtime.spawn(ConfigWatch(self).run())

    async def aclose(self) -> None:
        """A standalone process cancels its turns. The shared daemon leaves them to be resumed."""
        if self.standalone:
            agents = [turn.agent for turn in self.runtime.running.values()]
            agents = [*self.teams.leads_at_work(), *agents]
            await asyncio.gather(*map(cancel_turns, agents), return_exceptions=True)
        await self.runtime.aclose()
        await self._tracing.flush()

    def connect(self, hello: Hello, link: Link, options: NativeOptions) -> Session:
        session = Session(self, hello, link, options)
        self.clients.sessions.append(session)
        self.runtime.stirred()
        return session

    def status(self) -> DaemonStatus:
        return DaemonStatus(
            version=__version__,
            pid=os.getpid(),
            standalone=self.standalone,
            started_at=self._started_at,
            clients=len(self.clients.sessions),
            running_turns=self._running_turns(),
            loaded_agents=len(self.runtime.loaded),
            tasks=len(asyncio.all_tasks()),
        )

    async def until_idle(self, seconds: float) -> None:
        """Return once there has been no client and no running turn for that long."""

        def busy() -> bool:
            return bool(self.clients.sessions or self._running_turns())

        while True:
            await self.runtime.until(lambda: not busy())
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.runtime.until(busy), seconds)
                continue
            if not busy():
                return

    async def reload(self, workspace: Path) -> None:
        """Read the configuration again, and tell the clients for whom it has changed."""
        changed = False
        for session in list(self.clients.attached(workspace)):
            config = await self.runtime.configuration(workspace, session.hello.config_dir)
            before = session.configurations.get(workspace, config)
            if config is not before:
                changed, session.configurations[workspace] = True, config
                session.tell_problems(config)
                if config.trust.digest != before.trust.digest:
                    session.offer_trust(config)
        if changed:
            for listener in self.reload_listeners:
                listener(workspace)

    async def set_trust(self, workspace: Path, trusted: bool, digest: str | None) -> TrustStatus:
        status = await asyncio.to_thread(self.runtime.loader.set_trust, workspace, trusted, digest)
        await self.reload(workspace)
        return status

    def _running_turns(self) -> int:
        return sum(not turn.resting for turn in self.runtime.running.values())

    def _reload_on_save(self, path: Path, event: BufferEvent) -> None:
        if event != "save":
            return
        for workspace in self.clients.workspaces:
            configs = [s.configurations[workspace] for s in self.clients.attached(workspace)]
            if any(root_of(path, config.folders) for config in configs):
                self.runtime.spawn(self.reload(workspace))
