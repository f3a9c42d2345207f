"""How a process that holds a daemon starts and ends."""

import asyncio
import logging
import os
import sys
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from typing import NoReturn

from agentls.config.locations import Locations
from agentls.daemon.daemon import Daemon

CLOSE_SECONDS = 20


@asynccontextmanager
async def running_daemon(locations: Locations, *, standalone: bool) -> AsyncIterator[Daemon]:
    daemon = Daemon(locations, standalone=standalone)
    await daemon.start()
    try:
        yield daemon
    finally:
        closing = asyncio.create_task(daemon.aclose())
        await asyncio.wait([closing], timeout=CLOSE_SECONDS)
        if closing.done():
            closing.result()
        else:
            logging.getLogger(__name__).error("Work did not end in %d s", CLOSE_SECONDS)


def run_and_exit(main: Awaitable[int]) -> NoReturn:
    """Do not wait for threads that cannot be stopped, such as an import or a download."""
    status = asyncio.new_event_loop().run_until_complete(main)
    if sys.stderr:
        sys.stderr.flush()
    os._exit(status)
