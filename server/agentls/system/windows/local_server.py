"""The daemon's end of the local connection: a named pipe, whose rules keep other users out."""

import sys

assert sys.platform == "win32"

import asyncio
import ctypes
import logging
import socket
import threading
import time
from collections.abc import Callable
from ctypes import byref, wintypes
from pathlib import Path

from agentls_protocol.errors import AgentlsError
from agentls_protocol.system import named_pipe
from agentls_protocol.system.win32 import Overlapped, close_handle, function, held

logger = logging.getLogger(__name__)

LINGER_SECONDS = 5
"""The clients of a daemon that has just ended keep its pipe's name alive for a moment."""
_ERROR_IO_PENDING, _FOREVER = 997, 0xFFFF_FFFF

_await_client = function("kernel32", "ConnectNamedPipe", "pp>u", checked=False)
_create_event = function("kernel32", "CreateEventW", "puus>p")
_set_event = function("kernel32", "SetEvent", "p>u")
_wait = function("kernel32", "WaitForMultipleObjects", "upuu>u", checked=False)
_cancel = function("kernel32", "CancelIoEx", "pp>u", checked=False)
_outcome = function("kernel32", "GetOverlappedResult", "pppu>u", checked=False)


class LocalServer:
    def __init__(self, path: Path, accepted: Callable[[socket.socket], None]) -> None:
        self.address = named_pipe.name_of(str(path))
        self._accepted = accepted
        self._closed = _create_event(None, True, False, None)

    def bind(self, backlog: int) -> None:
        deadline = time.monotonic() + LINGER_SECONDS
        while time.monotonic() < deadline:
            try:
                self._waiting = named_pipe.create(self.address, first=True)
                return
            except PermissionError:
                time.sleep(0.05)
        raise AgentlsError("conflict", f"Another program holds {self.address}.")

    def start(self) -> None:
        loop = asyncio.get_running_loop()
        threading.Thread(target=self._accept_all, args=(loop,), daemon=True).start()

    def close(self) -> None:
        _set_event(self._closed)

    def _accept_all(self, loop: asyncio.AbstractEventLoop) -> None:
        while self._client_came():
            try:
                # The next instance comes first, so that the name is never free to be taken.
                taken, self._waiting = self._waiting, named_pipe.create(self.address, first=False)
                loop.call_soon_threadsafe(self._accepted, named_pipe.as_socket(taken))
            except OSError as error:
                logger.error("Cannot accept a client: %s", error)
                time.sleep(1)
        close_handle(self._waiting)

    def _client_came(self) -> bool:
        """False once we are closed."""
        with held(_create_event(None, True, False, None)) as event:
            request = Overlapped(event=event)
            if _await_client(self._waiting, byref(request)):
                return True
            if ctypes.get_last_error() != _ERROR_IO_PENDING:
                return True  # It came before we asked, and may have left again.
            if _wait(2, (wintypes.HANDLE * 2)(self._closed, event), False, _FOREVER) == 1:
                return True
            _cancel(self._waiting, byref(request))
            _outcome(self._waiting, byref(request), byref(wintypes.DWORD()), True)
            return False
