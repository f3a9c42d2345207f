"""Sleeping until there is something to do."""

import asyncio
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
