"""The private network that an agent's commands share, and the ways into and out of it.

Programs use no proxy for `localhost`. So each port on which the machine's loopback listens has a
doorway inside: a listener that hands its connections to the command's proxy, which asks.
"""

import sys

assert sys.platform == "linux"

import asyncio
import resource
import socket
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from agentls.sandbox.linux import tcp_table
from agentls.sandbox.linux.loopback import Loopback
from agentls.sandbox.linux.published import Published
from agentls.sandbox.proxy.addresses import Address, Target
from agentls.sandbox.proxy.dial import family_of
from agentls.sandbox.proxy.sockets import Connections, Listener
from agentls.sandbox.sandbox import Confinement, SandboxError

MAX_DOORWAYS = 256
MAX_IDLE = 8
"""Networks that are kept for an agent's next command, since making one starts a process."""
LOOK_SECONDS = 1
DESCRIPTORS = 16_384
"""Each network takes dozens, and a process usually starts with room for 1,024."""


@dataclass(eq=False)
class Guest:
    """A command in a network."""

    confinement: Confinement
    loopback: Loopback
    env: Mapping[str, str]
    pid: int | None = None
    published: Published | None = None

    def started(self, pid: int) -> None:
        self.pid = pid
        if self.confinement.background:
            self.published = Published(self.loopback, pid, self.confinement.serves)


@dataclass(eq=False)
class _Network:
    loopback: Loopback = field(default_factory=Loopback)
    ready: bool = False
    guests: list[Guest] = field(default_factory=list)
    doorways: dict[tuple[int, Address], Listener] = field(default_factory=dict)
    changing: asyncio.Lock = field(default_factory=asyncio.Lock)
    arrivals: Connections = field(default_factory=Connections)

    def arrive(self, target: Target, connection: socket.socket) -> None:
        if len(self.guests) > 1:
            self.arrivals.serve(partial(self._trace, target), connection)
        else:
            _hand_over(self.guests, connection, target)

    async def comes_from(self, guest: Guest, connection: socket.socket) -> bool:
        """Beside a job, one command could otherwise use what another may reach."""
        if len(self.guests) < 2 or not guest.pid:
            return True
        port = connection.getpeername()[1]
        rows = tcp_table.rows(self.loopback.diagnostics, tcp_table.CONNECTED)
        held = await asyncio.to_thread(tcp_table.sockets_of, guest.pid)
        return any(row.port == port and row.inode in held for row in rows)

    async def _trace(self, target: Target, connection: socket.socket) -> None:
        """The question must name the command that connects. If that has gone, it is the latest."""
        guests, port = list(self.guests), connection.getpeername()[1]
        rows = tcp_table.rows(self.loopback.diagnostics, tcp_table.CONNECTED)
        inodes = {row.inode for row in rows if row.port == port}
        for guest in guests[:-1]:
            if guest.pid and inodes & await asyncio.to_thread(tcp_table.sockets_of, guest.pid):
                guests = [guest]
                break
        _hand_over([g for g in guests[-1:] if g in self.guests], connection.dup(), target)

    def close(self) -> None:
        self.arrivals.close()
        for doorway in self.doorways.values():
            doorway.close()
        self.loopback.close()


def _hand_over(guests: list[Guest], connection: socket.socket, target: Target) -> None:
    if guests and (proxy := guests[-1].confinement.proxy):
        proxy.forward(connection, target)
    else:
        connection.close()


class Networks:
    def __init__(self, bwrap: Path, nsenter: Path) -> None:
        self._programs = bwrap, nsenter
        self._networks: dict[str, _Network] = {}
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, DESCRIPTORS)), hard))

    @asynccontextmanager
    async def join(self, confinement: Confinement, env: Mapping[str, str]) -> AsyncIterator[Guest]:
        network = self._networks.pop(confinement.group, None) or _Network()
        self._networks[confinement.group] = network  # The latest last.
        guest = Guest(confinement, network.loopback, env)
        network.guests.append(guest)
        try:
            async with network.changing:
                if not network.ready:
                    await network.loopback.open(*self._programs)
                    network.ready = True
            await self._match_machine(network)
            with ExitStack() as held:
                if proxy := confinement.proxy:
                    bound = held.enter_context(await network.loopback.new_socket())
                    bound.bind(("127.0.0.1", 0))
                    proxy.is_own = partial(network.comes_from, guest)
                    guest.env = held.enter_context(proxy.serving(bound, env))
                held.callback(asyncio.create_task(self._follow_machine(network)).cancel)
                yield guest
        finally:
            network.guests.remove(guest)
            if guest.published:
                guest.published.close()
            idle = [group for group, one in self._networks.items() if not one.guests]
            for group in idle[:-MAX_IDLE]:
                self._networks.pop(group).close()

    async def _follow_machine(self, network: _Network) -> None:
        while True:
            await asyncio.sleep(LOOK_SECONDS)
            await self._match_machine(network)

    async def _match_machine(self, network: _Network) -> None:
        async with network.changing:
            wanted = self._services(network)
            for gone in network.doorways.keys() - wanted:
                network.doorways.pop(gone).close()
            new = [service for service in wanted if service not in network.doorways]
            inside = (
                tcp_table.rows(network.loopback.diagnostics, tcp_table.LISTENING) if new else []
            )
            # A command's own server keeps its port, in both families.
            taken = {row.port for row in inside} - {port for port, _ in network.doorways}
            for port, address in (service for service in new if service[0] not in taken):
                with suppress(OSError, SandboxError), ExitStack() as unless_bound:
                    bound = await network.loopback.new_socket(family_of(address))
                    unless_bound.enter_context(bound)
                    bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                    bound.bind((str(address), port))
                    arrive = partial(network.arrive, Target(str(address), port))
                    network.doorways[port, address] = Listener(bound, arrive)
                    unless_bound.pop_all()

    def _services(self, network: _Network) -> list[tuple[int, Address]]:
        confinements = [guest.confinement for guest in network.guests]
        if all(confinement.network == "none" for confinement in confinements):
            return []
        everyone = [guest for one in self._networks.values() for guest in one.guests]
        left_out = {port for g in everyone if g.published for port in g.published.ports.values()}
        left_out.update(*(confinement.own_ports for confinement in confinements))
        rows = [row for row in tcp_table.machine_listeners() if row.port not in left_out]
        services = {(row.port, address) for row in rows for address in row.loopbacks}
        return sorted(services, key=lambda service: service[0])[:MAX_DOORWAYS]
