"""The TCP sockets of a network, and whose they are.

The kernel's sock_diag lists the listeners in microseconds; /proc/net/tcp takes milliseconds.
"""

import sys

assert sys.platform == "linux"

import os
import socket
import struct
from collections.abc import Iterator
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from typing import NamedTuple

from agentls.sandbox.proxy.addresses import Address
from agentls.sandbox.proxy.dial import LOOPBACK

CONNECTED, LISTENING = 1 << 1, 1 << 10
_NETLINK_SOCK_DIAG, _BY_FAMILY, _DUMP = 4, 20, 0x301
_HEADER = struct.Struct("=IHHII")
_QUERY = struct.Struct("=BBxxI48x")


class Row(NamedTuple):
    address: Address
    port: int
    inode: int

    @property
    def loopbacks(self) -> list[Address]:
        """Those of 127.0.0.1 and ::1 at which a listener may answer."""
        address = getattr(self.address, "ipv4_mapped", None) or self.address
        if address.is_unspecified:
            return list(LOOPBACK if address.version == 6 else LOOPBACK[:1])
        return [address] if address in LOOPBACK else []


def machine_listeners() -> list[Row]:
    with socket.socket(socket.AF_NETLINK, socket.SOCK_DGRAM, _NETLINK_SOCK_DIAG) as diagnostics:
        return rows(diagnostics, LISTENING)


def rows(diagnostics: socket.socket, states: int) -> list[Row]:
    families = (socket.AF_INET, socket.AF_INET6)
    return [row for family in families for row in _dump(diagnostics, family, states)]


def _dump(diagnostics: socket.socket, family: int, states: int) -> Iterator[Row]:
    header = _HEADER.pack(_HEADER.size + _QUERY.size, _BY_FAMILY, _DUMP, 0, 0)
    diagnostics.send(header + _QUERY.pack(family, socket.IPPROTO_TCP, states))
    while data := diagnostics.recv(2**16):
        start = 0
        while start < len(data):
            length, kind, *_ = _HEADER.unpack_from(data, start)
            if kind != _BY_FAMILY:  # The end, or an error.
                return
            (port, packed), (inode,) = (
                struct.unpack_from("!4xH2x16s", data, start + _HEADER.size),
                struct.unpack_from("=68xI", data, start + _HEADER.size),
            )
            yield Row(ip_address(packed[:4] if family == socket.AF_INET else packed), port, inode)
            start += (length + 3) & ~3


def sockets_of(pid: int) -> set[int]:
    """Blocking. The inodes of the sockets that a process and its descendants hold."""
    inodes, waiting = set(), [Path(f"/proc/{pid}")]
    while waiting:
        process = waiting.pop()
        for thread in _entries(process / "task"):
            with suppress(OSError):
                waiting += [Path("/proc", c) for c in (thread / "children").read_text().split()]
        for descriptor in _entries(process / "fd"):
            with suppress(OSError):
                if (name := os.readlink(descriptor)).startswith("socket:["):
                    inodes.add(int(name[8:-1]))
    return inodes


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []
