"""The recorded changes of one file, followed backwards or forwards from any text. Blocking."""

import stat
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.disk import Content
from agentls.workspace.edits.carry import carry
from agentls.workspace.store.journal import Author, Journal
from agentls.workspace.store.reverts import Record
from agentls.workspace.store.undo_store import Reference


class Leg(NamedTuple):
    """Changes with nobody else's between them, taken as one."""

    base: Reference
    wanted: Reference
    records: list[Record]

    @property
    def merged_from(self) -> str | None:
        return _merged_from(self.records[0])


class Carried(NamedTuple):
    leg: Leg
    before: Content | None
    after: Content | None
    problem: str | None


@dataclass(frozen=True)
class Trail:
    """In the order in which it is followed. Never empty."""

    legs: Sequence[Leg]

    @property
    def records(self) -> list[Record]:
        return [record for leg in self.legs for record in leg.records]

    @property
    def path(self) -> Path:
        return self.legs[0].records[0].change.path

    @property
    def author(self) -> Author:
        return self.legs[0].records[0].author

    @property
    def start(self) -> Reference:
        return self.legs[0].base

    @property
    def removes(self) -> bool:
        return self.legs[-1].wanted[1] is None

    @property
    def is_folder(self) -> bool:
        return all(map(is_of_folder, self.records))

    def follow(self, journal: Journal, content: Content | None) -> list[Carried]:
        """Raises `Expired` if a copy is gone."""
        steps = []
        for leg in self.legs:
            base, wanted = journal.fetch(leg.base), journal.fetch(leg.wanted)
            after, problem = (content, None) if base == wanted else carry(base, content, wanted)
            steps.append(Carried(leg, content, after, problem))
            content = after
        return steps


def trails(records: Sequence[Record], *, forwards: bool = False) -> list[Trail]:
    """One for each file in each view, from records that are listed oldest first."""
    files: dict[tuple[str | None, Path], list[Leg]] = {}
    for record in records if forwards else reversed(records):
        change = record.change
        base, wanted = (change.old, change.new) if forwards else (change.new, change.old)
        legs = files.setdefault((record.author.draft, change.path), [])
        if legs and _same(legs[-1].wanted, base) and legs[-1].merged_from == _merged_from(record):
            legs[-1].records.append(record)
            legs[-1] = legs[-1]._replace(wanted=wanted)
        else:
            legs.append(Leg(base, wanted, [record]))
    return [Trail(legs) for legs in files.values()]


def is_of_folder(record: Record) -> bool:
    modes = [mode for _, mode in (record.change.old, record.change.new) if mode]
    return bool(modes) and all(map(stat.S_ISDIR, modes))


def digests(references: Iterable[Reference]) -> set[bytes]:
    return {digest for digest, mode in references if digest and not stat.S_ISDIR(mode or 0)}


def _merged_from(record: Record) -> str | None:
    return record.change.reason if record.change.state == "merged" else None


def _same(one: Reference, other: Reference) -> bool:
    (digest, mode), (other_digest, other_mode) = one, other
    if digest != other_digest or mode is None or other_mode is None:
        return one == other
    # A new file is recorded before the umask has given it permissions.
    return stat.S_IFMT(mode) == other_mode or stat.S_IFMT(other_mode) == mode or mode == other_mode
