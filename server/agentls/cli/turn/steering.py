"""What is typed during a turn steers the agent. None of it is left for the shell to run."""

import asyncio
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING

from agentls.cli.terminal.line_input import LineInput
from agentls.cli.terminal.listener import KeyListener
from agentls.cli.terminal.screen import Line, Screen
from agentls.cli.terminal.text import one_line
from agentls_client import Agent
from agentls_protocol.errors import AgentlsError

if TYPE_CHECKING:
    from agentls.cli.terminal.keyboard import Keyboard

SHOWN_CHARS = 70


class Steering(KeyListener):
    def __init__(
        self,
        agent: Agent,
        screen: Screen,
        keyboard: "Keyboard | None",
        redraw: Callable[[], None] | None,
    ) -> None:
        """With `redraw`, the line is typed in `footer`; without, the terminal echoes it."""
        super().__init__(keyboard)
        self._agent, self._screen, self._redraw = agent, screen, redraw
        self._input = LineInput()
        self._sending: list[asyncio.Task[str | None]] = []
        self._in_order = asyncio.Lock()

    @property
    def footer(self) -> list[Line]:
        unsent = self._input.unsent[-SHOWN_CHARS:]
        return [[("> ", "cyan"), unsent]] if unsent else []

    async def report(self, *, queued_too: bool) -> None:
        """Once the turn has ended, say what did not reach it."""
        if unsent := self._input.unsent.strip():
            self._screen.warn(f"The turn ended before you sent: {one_line(unsent, 1000)}")
        sent = await asyncio.gather(*self._sending)
        for item in await self._agent.queue() if queued_too and any(sent) else ():
            if item.item_id in sent:
                self._screen.warn(
                    f"The turn ended before it read: {one_line(item.text)}\n"
                    f"Send it with: agentls agents retry {self._agent.id}"
                )

    async def _read(self, keyboard: "Keyboard") -> None:
        await keyboard.in_foreground()
        with suppress(EOFError), keyboard.single_keys() if self._redraw else nullcontext():
            while True:
                if text := self._input.feed(await keyboard.read()):
                    self._sending.append(asyncio.create_task(self._send(text)))
                if self._redraw:
                    self._redraw()

    async def _send(self, text: str) -> str | None:
        """The queued item's id."""
        async with self._in_order:
            try:
                item = await self._agent.steer(text)
            except AgentlsError as error:
                self._screen.warn(f"Not sent: {one_line(text, 1000)} ({error.message})")
                return None
        self._screen.say(("queued: ", "dim"), one_line(text, 1000))
        return item.item_id
