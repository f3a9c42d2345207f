"""The keys of a live conversation, and lines from stdin."""

import asyncio
import sys
import threading
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import TYPE_CHECKING

from agentls.cli.terminal.listener import KeyListener
from agentls_protocol.errors import AgentlsError

if TYPE_CHECKING:
    from agentls.cli.terminal.keyboard import Keyboard

MAX_LINE_CHARS = 1_000_000
QUIT = "q"


class Keys(KeyListener):
    def __init__(self, keyboard: "Keyboard | None") -> None:
        super().__init__(keyboard)
        self.pressed = asyncio.Queue[str]()

    async def _read(self, keyboard: "Keyboard") -> None:
        await keyboard.in_foreground()
        with suppress(EOFError), keyboard.single_keys():
            while True:
                for key in await keyboard.read():
                    self.pressed.put_nowait(QUIT if key == "\x04" else key.lower())
        self.pressed.put_nowait(QUIT)


async def stdin_lines() -> AsyncIterator[str]:
    """Those that are not blank. None is read ahead, so a question may use the terminal between."""
    if not sys.stdin:
        return
    # Not `sys.stdin` itself: Python cannot exit while a thread holds its lock.
    stream = open(0, encoding="utf-8-sig", errors="replace", closefd=False)  # noqa: ASYNC230, SIM115
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str]()

    def read() -> None:
        line = ""
        with suppress(OSError):
            line = stream.readline(MAX_LINE_CHARS + 1)
        with suppress(RuntimeError):  # The loop has ended.
            loop.call_soon_threadsafe(lines.put_nowait, line)

    while True:
        threading.Thread(target=read, daemon=True).start()
        if not (line := await lines.get()):
            return
        if len(line) > MAX_LINE_CHARS:
            raise AgentlsError("too_large", f"A line has over {MAX_LINE_CHARS:,} characters.")
        if line.strip():
            yield line.strip()
