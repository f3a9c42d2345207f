"""All that the rest of the daemon knows of an editor's buffers."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True, slots=True)
class TextEdit:
    """Replaces `text[start:end]` of a buffer, as the editor sent it."""

    start: int
    end: int
    new: str


class Editor(Protocol):
    @property
    def can_edit(self) -> bool: ...

    @property
    def can_save(self) -> bool: ...

    async def apply_edit(
        self, path: Path, version: int, text: str, edits: Sequence[TextEdit]
    ) -> bool:
        """Ask for sorted, disjoint edits to `text`. An editor may wrongly claim success."""

    async def save(self, path: Path, version: int) -> bool: ...
