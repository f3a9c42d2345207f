"""Taking back, or doing again, what some turns' commands did in git. Blocking."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentls.workspace.disk.paths import FileError, printable
from agentls.workspace.git import refs
from agentls.workspace.git.apply import apply, git_of, obstacle
from agentls.workspace.git.delta import Delta
from agentls.workspace.git.program import GitError
from agentls.workspace.store.journal import Journal
from agentls.workspace.store.reverts import Mark, Record, Standing


@dataclass
class GitUndo:
    journal: Journal
    redo: bool
    preview: bool
    marks: list[Mark] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    """For the user."""

    @property
    def _goal(self) -> Standing:
        return "applied" if self.redo else "reverted"

    def run(self, records: Sequence[Record]) -> None:
        """`records` are oldest first. What must stay holds up no other undo."""
        by_repository: dict[Path, list[Record]] = {}
        for record in records if self.redo else reversed(records):
            if record.standing != self._goal:
                by_repository.setdefault(record.change.path, []).append(record)
        for pending in by_repository.values():
            try:
                del pending[: self._apply(pending)]
                if pending:
                    raise GitError("somebody else used git between its commands")
            except (OSError, FileError) as error:
                self.marks += [Mark(record.id, record.standing, True) for record in pending]
                why = printable(str(error)).rstrip(".")
                self.sentences.append(f"The turn's work in git is left as it is: {why}.")

    def _apply(self, records: Sequence[Record]) -> int:
        """As one step, as many as follow on from each other. Returns their number."""
        delta, count = self._load(records[0]), 1
        while count < len(records) and delta.leads_to(later := self._load(records[count])):
            delta, count = delta.then(later), count + 1
        if not delta.is_empty:
            if problem := obstacle(delta) or (None if self.redo else _built_on(delta)):
                raise GitError(problem)
            if not self.preview:
                apply(delta, f"agentls: {'redo' if self.redo else 'undo'}")
            self.sentences.append(printable(self._describe(delta)))
        self.marks += [Mark(record.id, self._goal) for record in records[:count]]
        return count

    def _load(self, record: Record) -> Delta:
        stored = self.journal.fetch(record.change.new)
        delta = Delta.model_validate(json.loads(stored.data if stored else b""))
        return delta if self.redo else delta.reversed()

    def _describe(self, delta: Delta) -> str:
        parts = [refs.short(name) for name in delta.refs]
        parts = parts if len(parts) <= 3 else [f"{len(parts)} branches and tags"]
        parts += ["HEAD"] * any(c.head[0] != c.head[1] for c in delta.checkouts)
        parts += ["the stash"] * bool(delta.stashes)
        verb = "moved forward again" if self.redo else "taken back"
        return f"In git, {verb}: {', '.join(parts) or 'what was staged'}."


def _built_on(delta: Delta) -> str | None:
    """Whether another branch, a tag or a remote has one of the commits."""
    if not delta.made:
        return None
    wanted = (f"--contains={commit}" for commit in delta.made)
    names = git_of(delta)("for-each-ref", "--format=%(refname)", *wanted, *refs.CARRIED).split()
    other = next((name for name in names if name not in delta.refs), None)
    return other and f"{refs.short(other)} has its commits too"
