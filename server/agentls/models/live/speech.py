"""What a live connection tells its owner. Nothing here imports pydantic-ai."""

from dataclasses import dataclass, field
from typing import Protocol

from agentls.models.types import Call
from agentls_protocol.usage import Usage

INAUDIBLE = "(inaudible)"


@dataclass(eq=False)
class Speech:
    """One response of the model, while it is generated and after."""

    asked: bool
    """We asked for it. Otherwise the provider answers what it heard."""
    text: str = ""
    calls: list[Call] = field(default_factory=list)
    item_id: str | None = None
    ended: bool = False
    refused: bool = False


class Listener(Protocol):
    def user_began(self) -> None:
        """The user speaks over whatever is being played."""

    def user_said(self, words: str) -> None: ...

    def speech_began(self, speech: Speech) -> None: ...

    async def audio(self, speech: Speech, data: bytes) -> None:
        """The connection is read no further until this returns."""

    def used(self, usage: Usage) -> None: ...

    def warn(self, message: str) -> None: ...

    def changed(self) -> None: ...
