"""Opens the screen and the keyboard. Their libraries are imported only for a terminal."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from agentls.cli.terminal.screen import Screen

if TYPE_CHECKING:
    from agentls.cli.terminal.keyboard import Keyboard


def open_screen(stream: TextIO) -> Screen:
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return Screen(stream)
    from agentls.cli.terminal.rich_screen import RichScreen

    return RichScreen(stream)


def open_keyboard(*, stdin_taken: bool = False) -> "Keyboard | None":
    """None unless a person can both see a question and answer it."""
    if not os.isatty(2) or not (os.isatty(0) or stdin_taken):
        return None
    from agentls.cli.terminal.keyboard import Keyboard

    if os.isatty(0):
        return Keyboard(sys.stdin)
    with suppress(OSError):
        return Keyboard(open("/dev/tty"))
    return None
