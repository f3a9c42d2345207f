"""Interrupting a turn's task."""

import asyncio

from agentls.turn.turn import Turn


async def test_a_cancel_is_not_lost_in_a_timeout_that_expires_with_it():
    cleaning, cleaned = asyncio.Event(), asyncio.Event()

    async def work():
        try:
            async with asyncio.timeout(0):
                try:
                    await asyncio.Future()
                finally:
                    cleaning.set()
                    await cleaned.wait()
        except TimeoutError:
            await asyncio.Future()

    turn = object.__new__(Turn)
    turn.work = asyncio.create_task(work())
    await cleaning.wait()

    turn.interrupt()
    cleaned.set()

    await asyncio.wait([turn.work], timeout=10)
    assert turn.work.cancelled()
