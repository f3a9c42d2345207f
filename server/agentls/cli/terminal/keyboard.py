"""Reads from the terminal without blocking the event loop."""

import asyncio
import codecs
import os
import shlex
import tempfile
import termios
import tty
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

MAX_LINE_BYTES = 65536
BACKGROUND_SECONDS = 0.25


class Keyboard:
    def __init__(self, descriptor: int) -> None:
        self._descriptor = descriptor
        self._decode = codecs.getincrementaldecoder("utf-8")(errors="replace").decode

    @property
    def _ours(self) -> bool:
        """A background job that touched its terminal would be stopped."""
        try:
            return os.tcgetpgrp(self._descriptor) == os.getpgrp()
        except OSError:  # It is not our controlling terminal, or it has hung up.
            return True

    async def in_foreground(self) -> None:
        while not self._ours:  # noqa: ASYNC110  No signal says that a running job was brought up.
            await asyncio.sleep(BACKGROUND_SECONDS)

    def discard_typeahead(self) -> None:
        """What was typed before a question was shown is no answer to it."""
        if self._ours:
            with suppress(termios.error):
                termios.tcflush(self._descriptor, termios.TCIFLUSH)

    async def read(self) -> str:
        """A line, or in `single_keys` what was typed. Raises `EOFError` on Ctrl-D or a hang-up."""
        try:
            await self._readable()
            while not self._ours:
                await self.in_foreground()
                await self._readable()
            data = os.read(self._descriptor, MAX_LINE_BYTES)
        except OSError:
            data = b""
        if not data:
            raise EOFError
        return self._decode(data)

    async def edit(self, text: str) -> str:
        """In the user's editor. If that fails, the text stays as it was."""
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "plan.md")
            await asyncio.to_thread(path.write_text, text, "utf-8")
            command = f"{editor} {shlex.quote(str(path))}"
            child = await asyncio.create_subprocess_shell(command, stdin=self._descriptor, stdout=2)
            try:
                failed = await child.wait()
            finally:
                if child.returncode is None:
                    child.terminate()
            return text if failed else await asyncio.to_thread(path.read_text, "utf-8", "replace")

    async def _readable(self) -> None:
        loop, ready = asyncio.get_running_loop(), asyncio.Event()
        loop.add_reader(self._descriptor, ready.set)
        try:
            await ready.wait()
        finally:
            loop.remove_reader(self._descriptor)

    @contextmanager
    def single_keys(self) -> Iterator[None]:
        before = termios.tcgetattr(self._descriptor)
        tty.setcbreak(self._descriptor, termios.TCSANOW)
        try:
            yield
        finally:
            if self._ours:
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
