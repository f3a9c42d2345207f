"""Reads the keyboard in the background, and leaves it to a question when one comes."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agentls.cli.terminal.keyboard import Keyboard


class KeyListener(ABC):
    def __init__(self, keyboard: "Keyboard | None") -> None:
        self._keyboard = keyboard
        self._reading: asyncio.Task[None] | None = None
        self._wanted = False

    @asynccontextmanager
    async def listening(self) -> AsyncIterator[None]:
        self._wanted = True
        self._start()
        try:
            yield
        finally:
            self._wanted = False
            await self._stop()

    @asynccontextmanager
    async def paused(self) -> AsyncIterator[None]:
        """A line that was begun goes on afterwards."""
        try:
            await self._stop()
            yield
        finally:
            self._start()

    @abstractmethod
    async def _read(self, keyboard: "Keyboard") -> None:
        """Runs until it is cancelled or the input ends."""

    def _start(self) -> None:
        if self._keyboard and self._wanted:
            self._reading = asyncio.create_task(self._read(self._keyboard))

    async def _stop(self) -> None:
        if reading := self._reading:
            reading.cancel()
            await asyncio.wait([reading])
