"""Opens the screen and the keyboard. Their libraries are imported only for a terminal."""

import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

from agentls.cli.terminal.screen import Screen
from agentls.system.terminal import DEVICE, is_terminal

if TYPE_CHECKING:
    from agentls.cli.terminal.keyboard import Keyboard


def open_screen(stream: TextIO) -> Screen:
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return Screen(stream)
    from agentls.cli.terminal.rich_screen import RichScreen

    return RichScreen(stream)


def open_keyboard(*, stdin_taken: bool = False) -> "Keyboard | None":
    """None unless a person can both see a question and answer it."""
    if not is_terminal(2) or not (is_terminal(0) or stdin_taken):
        return None
    from agentls.cli.terminal.keyboard import Keyboard

    if is_terminal(0):
        return Keyboard(sys.stdin)
    with suppress(OSError):
        return Keyboard(open(DEVICE))
    return None
