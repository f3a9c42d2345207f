"""Reads from the terminal without blocking the event loop."""

import asyncio
import os
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress

MAX_LINE_BYTES = 65536


class Keyboard:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor

    def discard_typeahead(self) -> None:
        """What was typed before a question was shown is no answer to it."""
        with suppress(termios.error):
            termios.tcflush(self._descriptor, termios.TCIFLUSH)

    async def read(self) -> str:
        """A line, or in `single_keys` a key. Raises `EOFError` on Ctrl-D or a hang-up."""
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._descriptor, ready.set)
        try:
            await ready.wait()
            data = os.read(self._descriptor, MAX_LINE_BYTES)
        except OSError:
            data = b""
        finally:
            loop.remove_reader(self._descriptor)
        if not data:
            raise EOFError
        return data.decode(errors="replace").strip()

    @contextmanager
    def single_keys(self) -> Iterator[None]:
        before = termios.tcgetattr(self._descriptor)
        tty.setcbreak(self._descriptor, termios.TCSANOW)
        try:
            yield
        finally:
            with suppress(termios.error):
                termios.tcsetattr(self._descriptor, termios.TCSANOW, before)


def open_keyboard(*, stdin_taken: bool = False) -> Keyboard | None:
    """None unless a person can both see a question and answer it."""
    if not os.isatty(2):
        return None
    if os.isatty(0):
        return Keyboard(0)
    if stdin_taken:
        with suppress(OSError):
            return Keyboard(os.open("/dev/tty", os.O_RDONLY))
    return None
