"""Bytes over descriptors of any kind: pipes, sockets, terminals or files."""

import sys

assert sys.platform != "win32"

import asyncio
import fcntl
import os
import select
import socket
import termios
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import BinaryIO


class Duplex:
    """Borrows two descriptors, which may be the same one."""

    def __init__(self, source: int, sink: int) -> None:
        self._source, self._sink = source, sink
        self._loop = asyncio.get_running_loop()
        os.set_blocking(source, False)
        os.set_blocking(sink, False)

    async def read(self, most: int) -> bytes:
        while True:
            try:
                return os.read(self._source, most)
            except BlockingIOError:
                await self._ready(self._source, self._loop.add_reader, self._loop.remove_reader)

    async def write(self, data: bytes) -> None:
        rest = memoryview(data)
        while rest:
            try:
                rest = rest[os.write(self._sink, rest) :]
            except BlockingIOError:
                await self._ready(self._sink, self._loop.add_writer, self._loop.remove_writer)

    async def _ready(
        self,
        descriptor: int,
        watch: Callable[[int, Callable[[], None]], None],
        unwatch: Callable[[int], object],
    ) -> None:
        ready = asyncio.Event()
        watch(descriptor, ready.set)
        try:
            await ready.wait()
        finally:
            unwatch(descriptor)


def over_socket(peer: socket.socket) -> Duplex:
    return Duplex(peer.fileno(), peer.fileno())


@contextmanager
def over_stdio(source: int, sink: int) -> Iterator[Duplex]:
    modes = {descriptor: os.get_blocking(descriptor) for descriptor in (source, sink)}
    try:
        yield Duplex(source, sink)
    finally:
        for descriptor, blocking in modes.items():  # A terminal's mode outlives us.
            os.set_blocking(descriptor, blocking)


def output_pipe() -> tuple[BinaryIO, int]:
    """An end for the event loop to read, and a descriptor for a child to write to."""
    ours, theirs = os.pipe()
    return os.fdopen(ours, "rb", buffering=0), theirs


def unread(descriptor: int) -> int | None:
    """How many bytes wait in a pipe. None if it has ended, so that none will come."""
    if not select.select([descriptor], [], [], 0)[0]:
        return 0
    count = fcntl.ioctl(descriptor, termios.FIONREAD, bytes(4))
    return int.from_bytes(count, sys.byteorder) or None
