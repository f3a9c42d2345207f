"""A change as a person reviews it: a diff, numbered hunks, and the text that an answer leaves."""

import os
import stat
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import printable
from agentls.workspace.text.diff import Span, apply_spans, split_lines, text_spans, unified
from agentls.workspace.text.form import encode_like, exact_text
from agentls_protocol.changes import FileChange, Hunk


@dataclass(frozen=True)
class Proposal:
    path: Path
    name: str
    old: Content | None
    new: Content | None
    first_hunk: int = 0

    @cached_property
    def old_text(self) -> str | None:
        return reviewable(self.old)

    @cached_property
    def new_text(self) -> str | None:
        return reviewable(self.new)

    @cached_property
    def spans(self) -> list[Span]:
        """Empty if the change is all or nothing, and so one hunk."""
        if self.old_text is None or self.new_text is None:
            return []
        return text_spans(self.old_text, self.new_text)

    @property
    def hunk_ids(self) -> range:
        return range(self.first_hunk, self.first_hunk + (len(self.spans) or 1))

    @cached_property
    def diff(self) -> str:
        """What a patch cannot say is a line of prose, which `git apply` passes over."""
        old, new = (None if side and side.is_folder else side for side in (self.old, self.new))
        if self.old == self.new:
            return ""
        if old == new:
            return f"Folder {self.name} is {'made' if self.new else 'removed'}\n"
        if any(side and not side.is_file for side in (old, new)):
            target = f" to {printable(os.fsdecode(new.data))}" if new and not new.is_file else ""
            return f"Link {self.name} changes{target}\n"
        modes = [stat.S_IMODE(side.mode) if side else 0 for side in (old, new)]
        note = "Mode of {} changes from {:o} to {:o}\n".format(self.name, *modes)
        note = note if all(modes) and modes[0] != modes[1] else ""
        if old and new and old.data == new.data:
            return note
        if (old and self.old_text is None) or (new and self.new_text is None):
            return f"{note}Binary file {self.name} changes\n"
        if self.old_text == self.new_text:
            return f"{note}Line endings of {self.name} change\n"
        return note + unified(self.name, self.old_text, self.new_text)

    @property
    def is_opaque(self) -> bool:
        """No lines show the change: it is to a link, a folder, bytes, a mode or an empty file."""
        sides = ((self.old, self.old_text), (self.new, self.new_text))
        unreadable = any(side and text is None for side, text in sides)
        return unreadable or (self.old_text or "") == (self.new_text or "")

    @cached_property
    def note(self) -> str | None:
        """What its lines do not show."""
        old, new = self.old, self.new
        if old is None or new is None or self.old_text is None or self.new_text is None:
            if not self.is_opaque:
                return "It is executable" if new and new.mode & stat.S_IXUSR else None
            if old and new and old.data == new.data and old.is_file and new.is_file:
                return _mode_change(old, new)
            verb = "Replaces" if old and new else "Deletes" if old else "Creates"
            return f"{verb} {' with '.join(_described(side) for side in (old, new) if side)}"
        restyled = encode_like(old.data, self.new_text) != new.data
        notes = [_mode_change(old, new), "Its line endings or encoding change" * restyled]
        return ". ".join(filter(None, notes)) or None

    @cached_property
    def change(self) -> FileChange:
        kind: Literal["create", "edit", "delete"] = (
            "create" if self.old is None else "edit" if self.new else "delete"
        )
        return FileChange(
            path=self.name,
            uri=self.path.as_uri(),
            kind=kind,
            old_text=self.old_text,
            new_text=self.new_text,
            hunks=self._hunks(),
            note=self.note,
            opaque=self.is_opaque,
        )

    def text_with(self, hunks: Collection[int]) -> str:
        """Of a change that has `spans`."""
        chosen = [span for id_, span in enumerate(self.spans, self.first_hunk) if id_ in hunks]
        return apply_spans(self.old_text or "", chosen)

    def _hunks(self) -> list[Hunk]:
        lines = split_lines(self.old_text or "")
        whole = Span(0, len(lines), tuple(split_lines(self.new_text or "")))
        hunks, shift = [], 0
        for id_, span in enumerate(self.spans or [whole], self.first_hunk):
            hunks.append(
                Hunk(
                    id=id_,
                    old_start=span.start + 1,
                    old_text="".join(lines[span.start : span.end]),
                    new_start=span.start + shift + 1,
                    new_text="".join(span.lines),
                )
            )
            shift += len(span.lines) - (span.end - span.start)
        return hunks


def _described(content: Content) -> str:
    if content.is_folder:
        return "an empty folder"
    if not content.is_file:
        return f"a link to {printable(os.fsdecode(content.data))}"
    if not content.data:
        return "an empty file"
    kind = "binary" if reviewable(content) is None else "text"
    return f"a {kind} file of {len(content.data):,} byte{'s' * (len(content.data) > 1)}"


def _mode_change(old: Content, new: Content) -> str | None:
    was, now = stat.S_IMODE(old.mode), stat.S_IMODE(new.mode)
    return f"Its mode changes from {was:o} to {now:o}" if now and was != now else None


def reviewable(content: Content | None) -> str | None:
    return exact_text(content.data) if content and content.is_file else None
