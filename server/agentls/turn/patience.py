"""Tells the user how long a model has kept them waiting."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

from agentls.turn.turn import Turn

QUIET_SECONDS = 5


class Patience:
    def __init__(self, turn: Turn, model: str) -> None:
        self._turn, self._model = turn, model
        self._since = time.monotonic()
        self._displaced: str | None = None
        """The activity that the wait is shown in place of."""

    def renew(self, delay: float = 0) -> None:
        """The model was heard, or is asked again after `delay`."""
        self._since = time.monotonic() + delay
        if self._displaced:
            self._turn.show(self._displaced)
            self._displaced = None

    @contextmanager
    def watching(self) -> Iterator[None]:
        task = asyncio.create_task(self._watch())
        try:
            yield
        finally:
            task.cancel()

    async def _watch(self) -> None:
        while True:
            due = self._since + QUIET_SECONDS - time.monotonic()
            await asyncio.sleep(due if due > 0 else QUIET_SECONDS)
            if (quiet := time.monotonic() - self._since) >= QUIET_SECONDS:
                self._displaced = self._displaced or self._turn.activity
                self._turn.show(f"Waiting for {self._model}, {quiet:.0f} s")
