"""An initialized connection that renews itself when it is lost."""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from agentls_client.rpc import Rpc
from agentls_client.transports import Transport
from agentls_protocol import __version__
from agentls_protocol.editor import NativeOptions
from agentls_protocol.errors import AgentlsError
from agentls_protocol.methods import CONNECTION_RESTORED, CONNECTION_STOPPED
from agentls_protocol.wire import Json

log = logging.getLogger("agentls_client")

FIRST_DELAY = 0.05
MAX_DELAY = 2.0
SHUTDOWN_SECONDS = 5.0


class Connection:
    """Each renewal is announced to `on_notification` as the relay announces its own."""

    def __init__(
        self,
        transport: Transport,
        roots: Sequence[Path],
        options: NativeOptions,
        reconnect_seconds: float,
        on_notification: Callable[[str, Json], None],
        on_request: Callable[[str, Json], Awaitable[Json]],
    ) -> None:
        self._transport = transport
        self._roots = roots
        self._options = options
        self._reconnect_seconds = reconnect_seconds
        self._on_notification = on_notification
        self._on_request = on_request
        self._rpc: Rpc | None = None
        self._changed = asyncio.Event()
        self._needed = asyncio.Event()
        self._closing = False
        self._stopped = False
        self.failure: Exception = AgentlsError("disconnected", "The client is closed.")
        self.task = asyncio.create_task(self._maintain())
        self.task.add_done_callback(lambda _: self._changed.set())

    async def current(self) -> Rpc:
        """The live connection, waited for if need be."""
        while self._rpc is None or self._rpc.lost:
            if self.task.done():
                raise self.failure
            self._needed.set()
            self._changed.clear()
            await self._changed.wait()
        return self._rpc

    def may_repeat(self, error: AgentlsError) -> bool:
        """A repeat must not undo the user's `agentls daemon stop`."""
        return error.kind == "disconnected" and not self._stopped and not self.task.done()

    async def close(self) -> None:
        self._closing = True
        try:
            if self._rpc is not None and not self._rpc.lost:
                with suppress(AgentlsError, TimeoutError):
                    async with asyncio.timeout(SHUTDOWN_SECONDS):
                        await self._rpc.request("shutdown", None)
                        await self._rpc.notify("exit", None)
                        await asyncio.wait([self.task])
        finally:
            self.task.cancel()
            await asyncio.wait([self.task])

    async def _maintain(self) -> None:
        try:
            await self._serve()
            while not self._closing:
                if self._stopped:
                    await self._needed.wait()
                await self._renew()
        except Exception as error:
            self.failure = error

    async def _renew(self) -> None:
        clock = asyncio.get_running_loop().time
        deadline, delay = clock() + self._reconnect_seconds, FIRST_DELAY
        reason = ""
        while clock() < deadline:
            await asyncio.sleep(delay)
            try:
                return await self._serve()
            except AgentlsError as error:
                if error.kind != "disconnected":
                    raise
                log.debug("cannot reconnect yet: %s", error)
                reason, delay = error.message, min(2 * delay, MAX_DELAY)
        raise AgentlsError("disconnected", f"The connection to agentls was lost. {reason}".strip())

    async def _serve(self) -> None:
        """Connect, and return when that connection has ended."""
        async with self._transport() as channel:
            rpc = Rpc(channel, self._notified, self._on_request)
            reading = asyncio.create_task(rpc.run())
            try:
                await rpc.request("initialize", self._introduction())
                await rpc.notify("initialized", {})
                previous, self._rpc = self._rpc, rpc
                if previous is not None:
                    self._notified(CONNECTION_RESTORED.name, {})
                self._changed.set()
                await reading
            finally:
                reading.cancel()

    def _notified(self, method: str, params: Json) -> None:
        if method in (CONNECTION_STOPPED.name, CONNECTION_RESTORED.name):
            self._stopped = method == CONNECTION_STOPPED.name
            self._needed.clear()
            if self._stopped and self._rpc is not None:
                self._rpc.why_lost = "The daemon was stopped."
        self._on_notification(method, params)

    def _introduction(self) -> Json:
        folders = [{"uri": root.as_uri(), "name": root.name} for root in self._roots]
        return {
            "processId": os.getpid(),
            "clientInfo": {"name": "agentls_client", "version": __version__},
            "rootUri": folders[0]["uri"],
            "workspaceFolders": folders,
            "capabilities": {"experimental": {"agentls": True}},
            "initializationOptions": self._options.to_json(),
        }
