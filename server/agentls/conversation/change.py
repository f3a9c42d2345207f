"""What one change to a conversation is made of. All its parts are stored, or none."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Protocol

from agentls.store.database import Write
from agentls_protocol.events import Event
from agentls_protocol.wire import Json


@dataclass(frozen=True, slots=True)
class Aside:
    """Something for the model to know, which no event shows."""

    text: str
    turn_id: str | None = None
    extra: Json | None = None


Part = Event | Write | Aside


class Commit(Protocol):
    def __call__(self, *parts: Part) -> Awaitable[object]: ...
