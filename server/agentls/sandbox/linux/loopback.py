"""A private network that an agent's commands share while it has a job, such as a dev server.

bubblewrap cannot join a network namespace, so `nsenter` does that before it starts.
"""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from subprocess import DEVNULL, PIPE

from agentls.sandbox.sandbox import SandboxError

_HOLDER = ("--unshare-user", "--unshare-net", "--ro-bind", "/", "/")
_UNTIL_RELEASED = ("/bin/sh", "-c", "echo $$; read line")


@dataclass(slots=True)
class _Network:
    entry: list[str] = field(default_factory=list)
    held: ExitStack = field(default_factory=ExitStack)
    making: asyncio.Lock = field(default_factory=asyncio.Lock)
    users: int = 0


class Loopbacks:
    def __init__(self, bwrap: Path, nsenter: Path) -> None:
        self._bwrap = bwrap
        self._nsenter = nsenter
        self._networks: dict[str, _Network] = {}

    def has(self, group: str) -> bool:
        return group in self._networks

    @asynccontextmanager
    async def join(self, group: str) -> AsyncIterator[list[str]]:
        """The words that make a program start in the group's network."""
        network = self._networks.setdefault(group, _Network())
        network.users += 1
        try:
            async with network.making:
                network.entry = network.entry or await self._make(network.held)
            yield network.entry
        finally:
            network.users -= 1
            if not network.users:
                self._networks.pop(group).held.close()

    async def _make(self, held: ExitStack) -> list[str]:
        """A descriptor keeps a namespace alive, so the process that made it can go at once."""
        holder = await asyncio.create_subprocess_exec(
            self._bwrap, *_HOLDER, *_UNTIL_RELEASED, env={}, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
        )
        assert holder.stdin and holder.stdout
        try:
            pid = int(await holder.stdout.readline())
            entry = [str(self._nsenter), "--preserve-credentials"]
            for kind in ("user", "net"):
                descriptor = os.open(f"/proc/{pid}/ns/{kind}", os.O_RDONLY)
                held.callback(os.close, descriptor)
                # By name, since a descriptor that was passed on would reach the command.
                entry.append(f"--{kind}=/proc/{os.getpid()}/fd/{descriptor}")
            return [*entry, "--"]
        except (OSError, ValueError):
            raise SandboxError("the network for background jobs cannot be made") from None
        finally:
            holder.stdin.close()
            with suppress(TimeoutError):
                await asyncio.wait_for(holder.wait(), 1)
