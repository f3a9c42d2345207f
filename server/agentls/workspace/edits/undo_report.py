"""What an undo or a redo did and left alone, in the words that every client shows."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from agentls_protocol.changes import FileProblem, UndoResult

MAX_DIFF_CHARS = 2**20


@dataclass
class UndoReport:
    """Each mapping is by the file's name."""

    diffs: dict[str, str] = field(default_factory=dict)
    draft_diffs: dict[str, str] = field(default_factory=dict)
    conflicts: dict[str, str] = field(default_factory=dict)
    unclear: dict[str, str] = field(default_factory=dict)
    uncaptured: dict[str, str] = field(default_factory=dict)
    of_git: list[str] = field(default_factory=list)
    """Sentences on commits and branches."""

    def result(self, *, redo: bool) -> UndoResult:
        diffs = sorted((self.draft_diffs | self.diffs).items())
        return UndoResult(
            summary=" ".join([self._summary(redo), *self.of_git]),
            changed=[name for name, _ in diffs],
            diff=joined_diffs(diffs),
            conflicts=problems(self.conflicts),
            unclear=problems(self.unclear),
            uncaptured=problems(self.uncaptured),
        )

    def _summary(self, redo: bool) -> str:
        changed = self.diffs.keys() | self.draft_diffs.keys()
        left = {*self.conflicts, *self.unclear, *self.uncaptured}
        if not changed and not left:
            return f"No file needs to change for this {'redo' if redo else 'undo'}."
        text = f"{_files(len(changed))} {'reapplied' if redo else 'reverted'}"
        if changed and not self.diffs:
            text += " in the draft"
        if partly := len(changed & left):
            text += f" ({partly} only in part)"
        if whole := len(left - changed):
            text += f", {whole} left alone"
        return f"{text}."


def problems(reasons: Mapping[str, str]) -> list[FileProblem]:
    return [FileProblem(path=path, reason=reason) for path, reason in sorted(reasons.items())]


def joined_diffs(diffs: Iterable[tuple[str, str]]) -> str:
    parts, room = [], MAX_DIFF_CHARS
    for name, diff in diffs:
        parts.append(diff if len(diff) <= room else f"The diff of {name} is left out for size.\n")
        room -= len(parts[-1])
    return "".join(parts)


def _files(count: int) -> str:
    return "1 file" if count == 1 else f"{count or 'No'} files"
