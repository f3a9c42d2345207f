"""The sign-ins that are under way, at most one for each server."""

import asyncio

from agentls.mcp.server import Server
from agentls.tools.base import ToolError


class Logins:
    def __init__(self) -> None:
        self._flows: dict[str, asyncio.Task[str | None]] = {}
        """By URL. Each gives why it failed."""

    async def start(self, server: Server) -> str:
        """The address for the user's browser. An earlier attempt is given up."""
        if earlier := self._flows.get(server.launch.url):
            earlier.cancel()
            await asyncio.wait([earlier])
        address: asyncio.Future[str | None] = asyncio.get_running_loop().create_future()

        async def show(url: str) -> None:
            address.set_result(url)

        async def run() -> str | None:
            try:
                await server.log_in(show)
            except ToolError as error:
                return str(error)
            return None

        flow = self._flows[server.launch.url] = asyncio.create_task(run())
        await asyncio.wait([address, flow], return_when=asyncio.FIRST_COMPLETED)
        if not address.done():
            await _outcome(flow)
        return str(address.result())

    async def wait(self, server: Server) -> None:
        if not (flow := self._flows.get(server.launch.url)):
            raise ToolError("no sign-in was started")
        await _outcome(flow)

    async def aclose(self) -> None:
        for flow in self._flows.values():
            flow.cancel()
        await asyncio.gather(*self._flows.values(), return_exceptions=True)


async def _outcome(flow: asyncio.Task[str | None]) -> None:
    await asyncio.wait([flow])
    if failure := "a newer sign-in took its place" if flow.cancelled() else flow.result():
        raise ToolError(failure)
