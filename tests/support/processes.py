"""Waits for a process that is not this one's child."""

import asyncio
import os

from tests.support.rpc import PATIENCE


async def exited(pid):
    try:
        descriptor = os.pidfd_open(pid)
    except ProcessLookupError:
        return
    loop, gone = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(descriptor, gone.set)
    try:
        await asyncio.wait_for(gone.wait(), PATIENCE)
    finally:
        loop.remove_reader(descriptor)
        os.close(descriptor)
