"""Questions about a running command. Each belongs to a call: a job borrows a later one."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agentls.policy.access import Access
from agentls.tools.base import ToolContext


class Questions:
    def __init__(self) -> None:
        self._calls: dict[str, list[tuple[ToolContext, asyncio.Lock]]] = {}
        self._waiting: dict[asyncio.Task[None], str] = {}
        self._asking: dict[asyncio.Task[None], ToolContext] = {}
        self._opened = asyncio.Condition()

    @asynccontextmanager
    async def through(self, context: ToolContext) -> AsyncIterator[None]:
        """The call lasts until the questions that it took have their answers."""
        calls, call = self._calls.setdefault(context.agent_id, []), (context, asyncio.Lock())
        calls.append(call)
        try:
            async with self._opened:
                self._opened.notify_all()
            yield
            while own := self._of(context) + self._waiting_for(context.agent_id):
                await asyncio.wait(own)
        finally:
            calls.remove(call)
            if not calls:
                del self._calls[context.agent_id]
            for task in self._of(context):
                task.cancel()

    def ask(self, agent_id: str, access: Access) -> asyncio.Task[None]:
        """It raises `Denied`, and is cancelled with the call that took it."""

        async def ask() -> None:
            async with self._opened:
                await self._opened.wait_for(lambda: agent_id in self._calls)
            context, one_at_a_time = self._calls[agent_id][0]
            del self._waiting[task]
            self._asking[task] = context
            async with one_at_a_time:  # One answer may cover the next host too.
                await context.permit(access)

        task = asyncio.create_task(ask())
        self._waiting[task] = agent_id
        task.add_done_callback(lambda _: (self._waiting.pop(task, 0), self._asking.pop(task, 0)))
        return task

    def is_put(self, question: asyncio.Task[None]) -> bool:
        return question not in self._waiting

    def _of(self, context: ToolContext) -> list[asyncio.Task[None]]:
        return [task for task, asker in self._asking.items() if asker is context]

    def _waiting_for(self, agent_id: str) -> list[asyncio.Task[None]]:
        return [task for task, waiter in self._waiting.items() if waiter == agent_id]
