"""What has happened since a trigger last ran, merged by file, and when that is due."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentls.config.profile import Change as Kind
from agentls.system.bounded import drop_oldest
from agentls.triggers.feed import Change
from agentls.triggers.versions import Version
from agentls_protocol.editor import EditorDiagnostic

MAX_FILES = 20_000
MAX_NOTES = 2000
MAX_WAIT_SECONDS = 30
"""Changes that never pause are due after this long, or ten times the debounce if that is more."""
SAME_ERROR_SECONDS = 600
"""Language servers withdraw and repeat their diagnostics, and two editors report them twice."""
UNCHANGED = "Dropped: the content is as it was."

Chain = tuple[str, ...]
"""The triggers whose runs led to something; empty for what a person did."""


@dataclass(slots=True)
class Edit:
    before: Version
    after: Version
    chain: Chain | None
    """None if it starts no run, and only goes along with the next."""
    certain: bool
    """It cannot turn out to be the work of the agent's own background job."""

    @property
    def kind(self) -> Kind:
        if self.before.digest is None:
            return "created"
        return "deleted" if self.after.digest is None else "modified"


@dataclass(slots=True)
class Errors:
    diagnostics: list[EditorDiagnostic]
    chain: Chain


@dataclass(slots=True)
class Batch:
    edits: dict[Path, Edit] = field(default_factory=dict)
    errors: dict[Path, Errors] = field(default_factory=dict)

    @property
    def chain(self) -> Chain | None:
        """The shortest that asks for a run, if any does."""
        chains = [edit.chain for edit in self.edits.values() if edit.chain is not None]
        return min([*chains, *(e.chain for e in self.errors.values())], key=len, default=None)


class Backlog:
    def __init__(self) -> None:
        self.batch = Batch()
        self.notes: dict[Path, str] = {}
        """What became of each file's last change."""
        self._first = self._last = 0.0
        self._handled: dict[tuple[Path, str], float] = {}

    def due_at(self, debounce: float) -> float | None:
        if not self._first:
            return None
        return min(self._last + debounce, self._first + max(MAX_WAIT_SECONDS, 10 * debounce))

    def add(self, change: Change, chain: Chain | None) -> None:
        edits, path = self.batch.edits, change.path
        edit = edits.get(path) or Edit(change.before, change.after, None, False)
        edit.after, edit.certain = change.after, edit.certain or change.saved
        if chain is not None and change.before.digest != change.after.digest:
            edit.chain = chain if edit.chain is None else min(chain, edit.chain, key=len)
            self.stir(change.at)
        if edit.before.digest == edit.after.digest:
            edits.pop(path, None)
            self.note([path], UNCHANGED)
        elif path in edits or len(edits) < MAX_FILES:
            edits[path] = edit
            self.note([path], "Queued.")

    def add_own(self, change: Change) -> None:
        """It is no news, but a diff that waits must end at the text as it is."""
        if edit := self.batch.edits.get(change.path):
            self.add(change, None)
            edit.certain = True
        else:
            self.note([change.path], "Dropped: the agent wrote it itself.")

    def add_errors(self, path: Path, new: Sequence[EditorDiagnostic], chain: Chain) -> None:
        recent, errors = time.monotonic() - SAME_ERROR_SECONDS, self.batch.errors
        self._handled = {key: at for key, at in self._handled.items() if at > recent}
        waiting = errors[path].diagnostics if path in errors else []
        new = [d for d in new if (path, d.message) not in self._handled and d not in waiting]
        if new and len(errors) < MAX_FILES:
            errors[path] = Errors([*waiting, *new], chain)
            self.note([path], "Queued.")
            self.stir()

    def keep_errors(self, path: Path, now: Sequence[EditorDiagnostic]) -> None:
        """Only those that are still reported, on the lines where they are now."""
        if errors := self.batch.errors.get(path):
            messages = {diagnostic.message for diagnostic in errors.diagnostics}
            errors.diagnostics = [each for each in now if each.message in messages]
            if not errors.diagnostics:
                del self.batch.errors[path]
                self.note([path], "Dropped: its errors went away.")

    def stir(self, at: float | None = None) -> None:
        self._last = max(self._last, at or time.monotonic())
        self._first = self._first or time.monotonic()

    def take(self) -> Batch:
        batch, self.batch, self._first = self.batch, Batch(), 0.0
        return batch

    def ran(self, batch: Batch, agent_id: str) -> None:
        self.note([*batch.edits, *batch.errors], f"It went to a run of {agent_id}.")
        for path, errors in batch.errors.items():
            self._handled |= {(path, d.message): time.monotonic() for d in errors.diagnostics}

    def carry_over(self, batch: Batch, why: str | None) -> None:
        """Keep its edits for the next run, without asking for one."""
        for path, edit in batch.edits.items():
            if not (later := self.batch.edits.get(path)):
                edit.chain, self.batch.edits[path] = None, edit
                self.note([path] if why else [], f"Kept for the next run: {why}")
            elif later.after.digest != edit.before.digest:
                later.before = edit.before
            else:
                del self.batch.edits[path]

    def note(self, paths: Iterable[Path], text: str) -> None:
        for path in paths:
            self.notes.pop(path, None)
            self.notes[path] = text
            drop_oldest(self.notes, MAX_NOTES)
