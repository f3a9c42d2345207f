"""A private network with only a loopback, in which the daemon can open sockets.

bubblewrap cannot join a network namespace, so `nsenter` does that before it starts. A socket stays
in the namespace where it was made, so a short-lived helper makes some there and hands them out.
"""

import sys

assert sys.platform == "linux"

import asyncio
import os
import socket
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from subprocess import DEVNULL

from agentls.sandbox.sandbox import SandboxError

HELPER_SECONDS = 20
_STOCK: dict[int, int] = {socket.AF_INET: 32, socket.AF_INET6: 8}
_NEW_NETWORK = ("--unshare-user", "--unshare-net", "--die-with-parent", "--ro-bind", "/", "/")
_HELPER = """
import os, socket, sys
made = [socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, 4)]
try:
    for family in sys.argv[1:]:
        made.append(socket.socket(int(family)))
except OSError:
    pass  # A kernel without IPv6.
spaces = [os.open(f"/proc/self/ns/{kind}", os.O_RDONLY) for kind in ("user", "net")]
socket.send_fds(socket.socket(fileno=0), [b"."], spaces + [one.fileno() for one in made])
"""


class Loopback:
    """Descriptors keep it alive; no process does."""

    entry: list[str]
    """The words that make a program start in it."""
    diagnostics: socket.socket
    """For `tcp_table`."""

    def __init__(self) -> None:
        self._held = ExitStack()
        self._stock: dict[int, list[socket.socket]] = {family: [] for family in _STOCK}
        self._restocking = asyncio.Lock()

    async def open(self, bwrap: Path, nsenter: Path) -> None:
        user, net, diagnostics = await self._run_helper([str(bwrap), *_NEW_NETWORK])
        self.diagnostics = self._held.enter_context(socket.socket(fileno=diagnostics))
        self.entry = [str(nsenter), "--preserve-credentials"]
        for kind, descriptor in (("user", user), ("net", net)):
            self._held.callback(os.close, descriptor)
            # By name, since a descriptor that was passed on would reach the command.
            self.entry.append(f"--{kind}=/proc/{os.getpid()}/fd/{descriptor}")
        self.entry.append("--")

    async def new_socket(self, family: int = socket.AF_INET) -> socket.socket:
        async with self._restocking:
            if not self._stock[family]:
                for descriptor in await self._run_helper(self.entry):
                    os.close(descriptor)
            if not self._stock[family]:
                raise SandboxError("the sandbox's network has no socket of this kind")
            return self._stock[family].pop()

    def close(self) -> None:
        self._held.close()
        for stock in self._stock.values():
            while stock:
                stock.pop().close()

    async def _run_helper(self, entry: Sequence[str]) -> list[int]:
        """Fills the stock, and returns the helper's three other descriptors."""
        wanted = [
            str(int(f)) for f, have in self._stock.items() for _ in range(len(have), _STOCK[f])
        ]
        argv = [*entry, sys.executable, "-I", "-S", "-c", _HELPER, *wanted]
        ours, theirs = socket.socketpair()
        with ours, theirs:
            helper = await asyncio.create_subprocess_exec(
                *argv, env={}, cwd="/", stdin=theirs.fileno(), stdout=DEVNULL, stderr=DEVNULL
            )
            try:
                await asyncio.wait_for(helper.wait(), HELPER_SECONDS)
                ours.setblocking(False)
                _, descriptors, _, _ = socket.recv_fds(ours, 1, len(wanted) + 3)
            except OSError:
                descriptors = []
            finally:
                if helper.returncode is None:
                    helper.kill()
        for descriptor in descriptors:
            os.set_inheritable(descriptor, False)
        for descriptor in descriptors[3:]:
            made = socket.socket(fileno=descriptor)
            self._stock[made.family].append(made)
        if len(descriptors) <= 3:
            for descriptor in descriptors:
                os.close(descriptor)
            raise SandboxError("the sandbox's network cannot be made")
        return descriptors[:3]
