"""Sleeping until there is something to do."""

import asyncio
from collections.abc import Callable
from contextlib import suppress


async def wait_for_news(wake: asyncio.Event, descriptor: int | None, seconds: float | None) -> None:
    """Until `wake` is set, the descriptor can be read, or the time is up. Clears `wake`."""
    loop = asyncio.get_running_loop()
    if descriptor is not None:
        loop.add_reader(descriptor, wake.set)
    try:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await wake.wait()
    finally:
        if descriptor is not None:
            loop.remove_reader(descriptor)
    wake.clear()


class Signal:
    """Lets tasks wait for any condition, if whoever changes its terms calls `stir`."""

    def __init__(self) -> None:
        self._waiting: set[asyncio.Future[None]] = set()

    def stir(self) -> None:
        for waiter in self._waiting:
            if not waiter.done():
                waiter.set_result(None)

    async def until(self, condition: Callable[[], object]) -> None:
        while not condition():
            waiter = asyncio.get_running_loop().create_future()
            self._waiting.add(waiter)
            try:
                await waiter
            finally:
                self._waiting.discard(waiter)
