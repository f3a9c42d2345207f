"""Finds this system's back end, and tries it once."""

import asyncio
import sys

from agentls.sandbox.sandbox import NoSandbox, Sandbox
from agentls.system.tasks import Tasks


class SandboxProbe:
    def start(self, tasks: Tasks) -> None:
        self._task = tasks.spawn(probe_sandbox())

    async def result(self) -> Sandbox:
        return self._task.result() if self._task.done() else await asyncio.shield(self._task)


async def probe_sandbox() -> Sandbox:
    """Find this system's back end and try it."""
    if sys.platform == "linux":
        from agentls.sandbox.linux.bubblewrap import probe_bubblewrap

        return await probe_bubblewrap()
    if sys.platform == "darwin":
        from agentls.sandbox.macos.seatbelt import probe_seatbelt

        return await probe_seatbelt()
    fix = "To leave agents alone on Windows, run agentls in WSL 2, with bubblewrap installed."
    return NoSandbox("the sandbox needs Linux or macOS", fix)
