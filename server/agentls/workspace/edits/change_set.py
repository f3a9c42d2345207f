"""What a person reviews at one time: the changes to some files, with hunks numbered across them."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.disk import MAX_FILE_BYTES, Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.proposal import Proposal
from agentls.workspace.text.encoding import characters, encode_as, encoding_of
from agentls.workspace.text.form import plain, restyle
from agentls_protocol.changes import FileChange

Show = Callable[[Path], str]


class BadChoice(FileError):
    """An answer that names what the change set does not hold."""


class Accepted(NamedTuple):
    proposal: Proposal
    content: Content | None
    """What the answer makes of the proposal's old side."""
    settled: Content | None
    """The same without amendments: how much of the proposal is dealt with."""


@dataclass(frozen=True)
class ChangeSet:
    """Everything here blocks, since it compares whole files."""

    proposals: tuple[Proposal, ...]

    @classmethod
    def of(
        cls, files: Iterable[tuple[Path, Content | None, Content | None]], show: Show
    ) -> "ChangeSet":
        proposals: list[Proposal] = []
        for path, old, new in files:
            first = proposals[-1].hunk_ids.stop if proposals else 0
            proposals.append(Proposal(path, show(path), old, new, first))
        return cls(tuple(proposals))

    @cached_property
    def revision(self) -> str:
        """The same for as long as every hunk's number means the same."""
        digest = hashlib.sha256()
        for proposal in self.proposals:
            digest.update(os.fsencode(proposal.path) + b"\0")
            for side in (proposal.old, proposal.new):
                digest.update(b"%d %d " % (side.mode, len(side.data)) + side.data if side else b"-")
        return digest.hexdigest()[:12]

    @property
    def diff(self) -> str:
        return "".join(proposal.diff for proposal in self.proposals)

    @property
    def changes(self) -> list[FileChange]:
        return [proposal.change for proposal in self.proposals]

    def accepted(
        self, hunks: Collection[int] | None, amended: Mapping[str, str] | None
    ) -> list[Accepted]:
        """The files of which the answer takes anything. No `hunks` means all of them."""
        amended = amended or {}
        offered = {id_ for proposal in self.proposals for id_ in proposal.hunk_ids}
        chosen = offered if hunks is None else set(hunks)
        if unknown := chosen - offered:
            raise BadChoice(f"There is no hunk {min(unknown)}, so nothing was changed.")
        if names := amended.keys() - {p.name for p in self.proposals if not p.is_opaque}:
            raise BadChoice(f"There is no text of {min(names)[:200]!r} to amend. Nothing changed.")
        accepted = []
        for proposal in self.proposals:
            if proposal.name in amended:
                like = proposal.old if proposal.old and proposal.old.is_file else None
                content = with_text(like, amended[proposal.name])
                if proposal.new and proposal.new.is_file:
                    content = content._replace(mode=proposal.new.mode)
                accepted.append(Accepted(proposal, content, proposal.new))
            elif chosen.issuperset(proposal.hunk_ids):
                accepted.append(Accepted(proposal, proposal.new, proposal.new))
            elif not chosen.isdisjoint(proposal.hunk_ids):
                part = with_text(proposal.old, proposal.text_with(chosen))
                accepted.append(Accepted(proposal, part, part))
        return accepted


def with_text(like: Content | None, text: str) -> Content:
    """A new file takes the text as it is. An existing one keeps its own form."""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        raise BadChoice("The text has half of a surrogate pair, which no file can hold.") from None
    if len(data) > MAX_FILE_BYTES:
        raise BadChoice(f"The file would be larger than {MAX_FILE_BYTES:,} bytes.")
    if like is None:
        return Content(data)
    try:
        return Content(encode_as(like.data, restyle(characters(like.data), plain(text))), like.mode)
    except UnicodeEncodeError as error:
        raise BadChoice(
            f"The file is in {encoding_of(like.data)}, which cannot hold "
            f"{error.object[error.start]!r}. Use an escape, or convert the file with a command."
        ) from None
