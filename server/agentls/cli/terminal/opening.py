"""Chooses the kind of screen for a stream. `rich` is imported only for a terminal."""

import os
from typing import TextIO

from agentls.cli.terminal.screen import Screen


def open_screen(stream: TextIO) -> Screen:
    if not stream.isatty() or os.environ.get("TERM") == "dumb":
        return Screen(stream)
    from agentls.cli.terminal.rich_screen import RichScreen

    return RichScreen(stream)
