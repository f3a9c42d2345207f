"""The screen and the keyboard that the other commands know, on the chat's surface."""

import io
from collections.abc import Sequence
from typing import TextIO, cast

from prompt_toolkit.formatted_text import ANSI

from agentls.cli.chat.surface import Surface
from agentls.cli.terminal.rich_screen import RichScreen
from agentls.cli.terminal.text import inert


class _Scrollback(io.TextIOBase):
    def __init__(self, surface: Surface) -> None:
        self._surface = surface

    def write(self, text: str) -> int:
        if text:
            self._surface.print(text)
        return len(text)

    def isatty(self) -> bool:
        return True


class ChatScreen(RichScreen):
    def __init__(self, surface: Surface) -> None:
        super().__init__(cast(TextIO, _Scrollback(surface)))
        self._surface = surface

    def drawn(self) -> ANSI:
        """The live part."""
        with self._console.capture() as captured:
            self._console.print(self.draw())
        return ANSI(captured.get().removesuffix("\n"))


class Questions:
    """A `Person` for dialogues. Questions and their answers stay in the scrollback."""

    def __init__(self, surface: Surface) -> None:
        self._surface = surface
        self._screen = ChatScreen(surface)

    def discard_typeahead(self) -> None:
        """What was typed before is a message, and the surface keeps it apart."""

    async def line(self, question: str, *, secret: bool = False) -> str:
        answer = await self._surface.ask(inert(question), secret=secret)
        self._screen.say((question, "cyan"), "********" if secret and answer else answer)
        return answer

    async def pick(self, question: str, options: Sequence[str], *, free: bool = False) -> str:
        shown = {inert(option): option for option in options}
        answer = await self._surface.ask(question, options=list(shown), free=free)
        self._screen.say((question, "cyan"), answer)
        return shown.get(answer, answer)

    async def edit(self, text: str) -> str:
        return await self._surface.edit(text)
