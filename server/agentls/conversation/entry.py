"""One node of a history tree."""

from dataclasses import dataclass, field

from agentls.models.types import Message
from agentls_protocol.control import EntryKind
from agentls_protocol.wire import Json


@dataclass(frozen=True, slots=True)
class Entry:
    id: int
    parent_id: int
    turn_id: str | None
    kind: EntryKind
    message: Message
    extra: Json = field(default_factory=dict)
