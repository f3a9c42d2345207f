"""The daemon's end of the local connection: a Unix socket."""

import sys

assert sys.platform != "win32"

import asyncio
import logging
import os
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from agentls_protocol.system.posix import is_same_user

logger = logging.getLogger(__name__)


class LocalServer:
    """Hands each connection of our own user to `accepted`, which then owns it."""

    def __init__(self, path: Path, accepted: Callable[[socket.socket], None]) -> None:
        self.address = os.fspath(path)
        self._path, self._accepted = path, accepted
        self._socket = socket.socket(socket.AF_UNIX)

    def bind(self, backlog: int) -> None:
        """The caller holds the daemon's lock, so a socket that is in the way is stale."""
        self._path.unlink(missing_ok=True)
        self._socket.bind(self.address)
        self._path.chmod(0o600)
        self._socket.listen(backlog)
        self._socket.setblocking(False)

    def start(self) -> None:
        if self._socket.fileno() >= 0:
            asyncio.get_running_loop().add_reader(self._socket, self._accept)

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._socket)
        self._path.unlink(missing_ok=True)
        self._socket.close()

    def _accept(self) -> None:
        try:
            peer, _ = self._socket.accept()
        except (BlockingIOError, ConnectionError):
            return
        except OSError as error:  # Out of descriptors: trying again at once would spin.
            logger.error("Cannot accept a client: %s", error)
            loop = asyncio.get_running_loop()
            loop.remove_reader(self._socket)
            loop.call_later(1, self.start)
            return
        with suppress(OSError):
            if is_same_user(peer):
                self._accepted(peer)
                return
            logger.warning("Refused a connection from another user")
        peer.close()
