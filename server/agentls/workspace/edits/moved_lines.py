"""Text that a turn moved between files stays where it is, if it cannot go back. Blocking."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from agentls.workspace.disk.disk import Content
from agentls.workspace.edits.trail import Carried, Leg
from agentls.workspace.store.journal import Journal
from agentls.workspace.store.undo_store import Expired


def last_holders(
    journal: Journal, plans: Mapping[Path, Sequence[Carried]], left: Iterable[Leg]
) -> set[Path]:
    """The files whose plan would drop a line that a blocked or `left` step should bring back."""
    blocked = [*left, *(step.leg for plan in plans.values() for step in plan if step.problem)]
    if not (owed := _brought_back(journal, blocked)):
        return set()
    before = {path: _lines(plan[0].before) for path, plan in plans.items()}
    after = {path: _lines(plan[-1].after) for path, plan in plans.items()}
    held: set[Path] = set()
    while True:
        missing = owed.difference(*((before if path in held else after)[path] for path in plans))
        holders = {path for path in plans.keys() - held if not missing.isdisjoint(before[path])}
        if not holders:
            return held
        held |= holders
        owed |= _brought_back(journal, (step.leg for path in holders for step in plans[path]))


def _brought_back(journal: Journal, legs: Iterable[Leg]) -> set[bytes]:
    lines: set[bytes] = set()
    for leg in legs:
        with suppress(Expired):
            lines |= _lines(journal.fetch(leg.wanted)) - _lines(journal.fetch(leg.base))
    return lines


def _lines(content: Content | None) -> set[bytes]:
    return {line.strip() for line in content.data.splitlines()} - {b""} if content else set()
