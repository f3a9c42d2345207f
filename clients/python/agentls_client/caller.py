"""What the handles on agents, turns and teams need of a `Client`."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from typing import Any, Protocol, TypeVar

from agentls_client.events import EventStream
from agentls_protocol.approvals import Answer
from agentls_protocol.errors import AgentlsError
from agentls_protocol.methods import Method
from agentls_protocol.wire import Wire

P = TypeVar("P", bound=Wire)
R = TypeVar("R", bound=Wire)
T = TypeVar("T")


class Caller(Protocol):
    async def call(self, method: Method[P, R], params: P, *, repeat: bool = False) -> R: ...

    async def notify(self, method: Method[P, None], params: P) -> None: ...

    def on(self, method: Method[P, None], listener: Callable[[P], None]) -> Callable[[], None]: ...

    async def respond(self, approval_id: str, answer: Answer | bool | str) -> None: ...

    def may_repeat(self, error: AgentlsError) -> bool: ...

    def spawn(self, work: Coroutine[Any, Any, T], *, report: bool = True) -> asyncio.Task[T]: ...

    def stream(self, agent_id: str, after: int) -> EventStream: ...

    async def last_seq(self, agent_id: str) -> int: ...

    def lineage(self, agent_id: str) -> Iterator[str]: ...

    def has_children(self, agent_id: str) -> bool: ...

    def note_parent(self, agent_id: str, parent_id: str | None) -> None: ...
