"""Changes to files: proposed, landed, undone or drafted."""

from typing import Annotated, Literal

from pydantic import Field

from agentls_protocol.wire import AgentRef, Params, Wire, WorkspaceRef

Paths = Annotated[list[Annotated[str, Field(min_length=1)]], Field(max_length=100_000)]
"""Files or folders: relative to the first root, or absolute."""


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
    note: str | None = None
    """For the reviewer: what the lines do not show, such as a new mode."""
    opaque: bool = False
    """Only `note` shows the change, as for a binary or empty file. It is one hunk."""


class UndoParams(AgentRef):
    turn_id: str | None = None
    """By default the latest turn that is not undone; for redo, the one last undone."""
    preview: bool = False
    """Report what would happen, and change nothing."""
    include: Paths | None = None
    """The user's word to revert these `unclear` files too. A folder stands for all in it."""
    skip: bool = False
    """Leave the conflicts as they are, so that the next undo or redo goes on to another turn."""


class NextUndoParams(WorkspaceRef):
    redo: bool = False
    turn_id: str | None = None
    """Only find this turn's agent."""
    include: Paths | None = None
    """Find the turn that listed these files as unclear."""
    drafts: bool = True
    """Also count the turns that changed only a draft."""


class NextUndo(Wire):
    """Empty when no turn is left."""

    agent_id: str | None = None
    turn_id: str | None = None


class FileProblem(Wire):
    path: str
    reason: str


class UndoResult(Wire):
    turn_id: str | None = None
    """Absent when there was nothing to undo."""
    summary: str
    """What happened, in one sentence for the user."""
    changed: list[str]
    diff: str
    conflicts: list[FileProblem]
    """Left alone where somebody has since changed the same lines. The turn stays next in line."""
    unclear: list[FileProblem]
    """Left alone, because the change may not be the agent's or holds a last copy. See `include`."""
    uncaptured: list[FileProblem]
    """Changed by the turn, with no copy of what was there before."""


class ChangeSet(Wire):
    diff: str
    changes: list[FileChange]


class DraftDiffParams(AgentRef):
    peek: bool = False
    """Nobody will review this diff, so hunk numbers keep counting in the one before."""


class DraftDiff(ChangeSet):
    revision: str
    """Names exactly these changes."""
    conflicts: list[FileProblem]
    """The files that would not merge as a whole now."""


class Choice(Params):
    revision: str | None = None
    """That of the diff that was reviewed. If it is out of date, the error is `conflict`."""
    hunks: list[int] | None = None
    """The hunks to accept; all by default. With no `revision`, those of the latest diff."""
    amended: dict[str, str] | None = None
    """By a change's `path`, the whole text to use in place of its `newText`."""


class MergeDraftParams(Choice, AgentRef):
    reason: str | None = None
    """A comment that the model reads in its next turn."""


class MarkedConflicts(Wire):
    marked: list[str]
    """The files of which the draft now holds both sides."""
    conflicts: list[FileProblem]
    """Those that only a person can resolve, since they are not text."""
    prompt: str | None = None
    """Send this to the agent to have it resolve them. Absent if none was marked."""


class MergeDraftResult(Wire):
    changed: list[str]
    conflicts: list[FileProblem]


class NetChangeParams(AgentRef):
    turn_id: str | None = None
    """What this turn did, undone or not. By default, what of all turns is in the files now."""
    with_kept: bool = False
    """Also what the user has kept. One turn's change always has it."""
    paths: Paths | None = None
    """Only these. The revision and the hunks' numbers stay those of the whole."""
    brief: bool = False
    """Leave the texts and hunks out of `changes`."""


class NetChange(ChangeSet):
    """Past 4 Mi characters of text, a change has no texts and no hunks: ask for it in `paths`."""

    revision: str
    """Names exactly these hunks. The user's edits to other lines leave it as it is."""
    reverted: list[str]
    """Those of one turn's files that are undone."""
    partly_reverted: list[str]
    unclear: list[FileProblem]
    """Not among the changes, since somebody else may have made them."""
    uncaptured: list[FileProblem]
    """Changed, with no copy to compare."""


class VerdictParams(AgentRef):
    """With neither `hunks` nor `paths`, it is about all of the net change."""

    revision: str
    """That of the `agent/diff` that the user saw. If it is out of date, the error is `conflict`."""
    hunks: list[int] | None = Field(default=None, max_length=100_000)
    paths: Paths | None = None
    """Whole files or folders."""
    with_kept: bool = False
    """As in that `agent/diff`."""


class TakeBackParams(AgentRef):
    decision_id: int | None = Field(default=None, ge=0, lt=2**63)
    """By default the agent's latest keep or revert."""


ReviewAction = Literal["keep", "revert", "take_back"]


class Reviewed(Wire):
    action: ReviewAction
    decision_id: int | None = None
    """For `agent/takeBack`. Absent if nothing was done."""
    summary: str
    """What happened, in one sentence for the user."""
    paths: list[str]
    conflicts: list[FileProblem]
    """Left as they are."""
