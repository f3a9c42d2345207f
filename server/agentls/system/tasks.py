"""Tasks that nobody has to await. Their failures are logged, and they end with the daemon."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any, TypeVar

from agentls_protocol.errors import AgentlsError

T = TypeVar("T")

logger = logging.getLogger(__name__)


class Tasks:
    def __init__(self) -> None:
        self.closing = False
        """The daemon is stopping, so no new work should begin."""
        self._running: set[asyncio.Task[Any]] = set()

    def spawn(self, work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        task = asyncio.create_task(work)
        self._running.add(task)
        task.add_done_callback(self._running.discard)
        task.add_done_callback(log_failure)
        return task

    async def aclose(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


def log_failure(task: asyncio.Task[Any]) -> None:
    error = None if task.cancelled() else task.exception()
    if isinstance(error, AgentlsError):
        logger.warning("%s", error.message)
    elif error:
        logger.error("A background task failed", exc_info=error)
