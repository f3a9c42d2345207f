"""A socket in front of blocking reads and writes, where only sockets can be waited for."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

CHUNK_BYTES = 64 * 1024


class Bridge:
    """Empty bytes mark the end, for `read` and `write` alike. `close` follows both ends."""

    def __init__(
        self, read: Callable[[], bytes], write: Callable[[bytes], None], close: Callable[[], None]
    ) -> None:
        self.socket, self._inner = private_pair()
        self._read, self._write, self._close = read, write, close
        self._sending = threading.Thread(target=self._send, daemon=True)
        self._sending.start()
        threading.Thread(target=self._receive, daemon=True).start()

    def finish(self, seconds: float) -> None:
        """Wait until what was sent has been passed on."""
        with suppress(OSError):
            self.socket.shutdown(socket.SHUT_WR)
        self._sending.join(seconds)

    def _send(self) -> None:
        with suppress(OSError):
            while data := self._inner.recv(CHUNK_BYTES):
                with suppress(OSError):  # The far end is gone, which `_receive` reports.
                    self._write(data)
        with suppress(OSError):
            self._write(b"")

    def _receive(self) -> None:
        with suppress(OSError, EOFError):
            while data := self._read():
                with suppress(OSError):  # Reading on keeps the far end from blocking.
                    self._inner.sendall(data)
        with suppress(OSError):
            self._inner.shutdown(socket.SHUT_WR)
        self._sending.join()
        self._inner.close()
        self._close()


def private_pair() -> tuple[socket.socket, socket.socket]:
    """Windows makes a pair over loopback, where a stranger could connect first."""
    one, other = socket.socketpair()
    if (one.getsockname(), one.getpeername()) != (other.getpeername(), other.getsockname()):
        one.close()
        other.close()
        raise ConnectionError("Another program cut into a private connection")
    if one.family in (socket.AF_INET, socket.AF_INET6):
        for end in (one, other):
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return one, other
