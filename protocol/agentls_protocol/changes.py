"""Changes to files: proposed, landed, undone or drafted."""

from typing import Literal

from agentls_protocol.wire import AgentRef, Wire


class Hunk(Wire):
    """Whole lines replaced by whole lines, with no context."""

    id: int
    """Counts from 0 across all the files of one proposal."""
    old_start: int
    """The first line replaced, from 1; for an insertion, the line that it goes before."""
    old_text: str
    new_start: int
    new_text: str


class FileChange(Wire):
    path: str
    """As the model names it: relative to the first root, or absolute."""
    uri: str
    kind: Literal["create", "edit", "delete", "move"]
    new_path: str | None = None
    old_text: str | None = None
    """The whole text before, with LF line ends and no BOM. Absent for a new or binary file."""
    new_text: str | None = None
    hunks: list[Hunk]


class UndoParams(AgentRef):
    turn_id: str | None = None
    """By default the latest turn that is not undone; for redo, the one last undone."""
    preview: bool = False
    """Report what would happen, and change nothing."""


class FileProblem(Wire):
    path: str
    reason: str


class UndoResult(Wire):
    turn_id: str | None = None
    """Absent when there was nothing to undo."""
    changed: list[str]
    diff: str
    conflicts: list[FileProblem]
    """Left alone where somebody has since changed the same lines."""
    unclear: list[FileProblem]
    """Left alone, because the change may not be the agent's."""
    uncaptured: list[FileProblem]
    """Changed by the turn, with no copy of what was there before."""


class DraftDiff(Wire):
    diff: str
    changes: list[FileChange]


class MergeDraftParams(AgentRef):
    hunks: list[int] | None = None
    """The hunks of `draft/diff` to merge; all by default."""


class MergeDraftResult(Wire):
    changed: list[str]
    conflicts: list[FileProblem]
