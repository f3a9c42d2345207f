"""Bytes over sockets and pipes. The event loop cannot wait for stdio here, so threads do."""

import sys

assert sys.platform == "win32"

import asyncio
import msvcrt
import os
import socket
from asyncio import windows_utils
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import byref, wintypes

from agentls_protocol.system.bridge import CHUNK_BYTES, Bridge
from agentls_protocol.system.win32 import function

FLUSH_SECONDS = 2

_peek = function("kernel32", "PeekNamedPipe", "ppuppp>u", checked=False)


class Duplex:
    def __init__(self, peer: socket.socket) -> None:
        peer.setblocking(False)
        self._peer = peer
        self._loop = asyncio.get_running_loop()

    async def read(self, most: int) -> bytes:
        return await self._loop.sock_recv(self._peer, most)

    async def write(self, data: bytes) -> None:
        await self._loop.sock_sendall(self._peer, data)


def over_socket(peer: socket.socket) -> Duplex:
    return Duplex(peer)


@contextmanager
def over_stdio(source: int, sink: int) -> Iterator[Duplex]:
    def write(data: bytes) -> None:
        while data:
            data = data[os.write(sink, data) :]

    bridge = Bridge(lambda: os.read(source, CHUNK_BYTES), write, lambda: None)
    try:
        yield Duplex(bridge.socket)
    finally:
        bridge.finish(FLUSH_SECONDS)


def output_pipe() -> tuple[windows_utils.PipeHandle, int]:
    ours, theirs = windows_utils.pipe(overlapped=(True, False))
    return windows_utils.PipeHandle(ours), msvcrt.open_osfhandle(theirs, os.O_NOINHERIT)


def unread(descriptor: int) -> int | None:
    count = wintypes.DWORD()
    is_open = _peek(msvcrt.get_osfhandle(descriptor), None, 0, None, byref(count), None)
    return count.value if is_open else None
