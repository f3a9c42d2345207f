"""Leaves what the user has kept out of the changes that wait for review."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from agentls.workspace.store.decisions import Decided
from agentls.workspace.store.reverts import Record


def unreviewed(records: Sequence[Record], decided: Sequence[Decided]) -> list[Record]:
    """Oldest first. The records of a file that was decided in part become one, with the rest.

    `decided` has the latest first, and each covers the earlier ones of the same review.
    """
    files: dict[Path, dict[int, Record]] = defaultdict(dict)
    for record in records:
        files[record.change.path][record.id] = record
    rests = []
    for rest, covers in decided:
        waiting = files[rest.path]
        is_whole = rest.old == rest.new
        # A part that was kept in another agent's review may rest on changes unknown to this one.
        if not is_whole and not covers <= waiting.keys():
            continue
        covered = [waiting.pop(id_) for id_ in sorted(covers & waiting.keys())]
        standing = [record for record in covered if record.standing != "reverted"]
        if standing and not is_whole:
            rests.append(standing[-1]._replace(change=rest))
    left = [record for waiting in files.values() for record in waiting.values()]
    return sorted(left + rests, key=lambda record: record.id)
