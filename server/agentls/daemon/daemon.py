"""The one object that a process's connections share."""

import asyncio
import contextlib
import os
import time

from agentls.config.locations import Locations
from agentls.daemon.link import Hello, Link
from agentls.daemon.open_session import OpenSession
from agentls.daemon.wiring import Wiring
from agentls_protocol import __version__
from agentls_protocol.configuration import DaemonStatus
from agentls_protocol.editor import NativeOptions


class Daemon:
    def __init__(self, locations: Locations, *, standalone: bool) -> None:
        self.standalone = standalone
        self.stopping = False
        """It is sending its clients away, which must not cancel their turns."""
        self._started_at = time.time()
        self._parts = Wiring(locations, self.status)
        self.buffers = self._parts.files.buffers

    async def start(self) -> None:
        await self._parts.start()

    async def aclose(self) -> None:
        """A standalone process cancels its turns. The shared daemon leaves them to be resumed."""
        if self.standalone:
            await self._parts.supervisor.cancel_all()
        await self._parts.aclose()

    def connect(self, hello: Hello, link: Link, options: NativeOptions) -> OpenSession:
        parts = self._parts
        session = OpenSession(
            hello,
            link,
            options,
            registry=parts.registry,
            handlers=parts.handlers,
            workspaces=parts.workspaces,
            supervisor=parts.supervisor,
            lifecycle=parts.lifecycle,
            sent_away=lambda: self.stopping or parts.tasks.closing,
        )
        parts.clients.add(session)
        return session

    def status(self) -> DaemonStatus:
        return DaemonStatus(
            version=__version__,
            pid=os.getpid(),
            standalone=self.standalone,
            started_at=self._started_at,
            clients=len(self._parts.clients.sessions),
            running_turns=self._running_turns(),
            loaded_agents=self._parts.registry.loaded_count,
            tasks=len(asyncio.all_tasks()),
        )

    async def until_idle(self, seconds: float) -> None:
        """Return once there has been no client and no running turn for that long."""
        signal = self._parts.signal

        def busy() -> bool:
            return bool(self._parts.clients.sessions or self._running_turns())

        while True:
            await signal.until(lambda: not busy())
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(signal.until(busy), seconds)
                continue
            if not busy():
                return

    def _running_turns(self) -> int:
        return sum(not turn.resting for turn in self._parts.registry.running.values())
