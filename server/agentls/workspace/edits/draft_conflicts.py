"""The files that a draft and the workspace have both changed, and what each way out offers."""

import asyncio
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.draft_merge import carried
from agentls.workspace.edits.proposal import reviewable
from agentls.workspace.store.drafts import Drafted
from agentls.workspace.text.conflicts import Settle, mark_both, merge_with, take_wanted
from agentls.workspace.text.form import encode_like
from agentls.workspace.views.view import View


class Conflict(NamedTuple):
    path: Path
    base: Content | None
    current: Content | None
    wanted: Content | None
    reason: str

    def for_a_person(self) -> Content | None:
        """The draft's side wins, so that a diff from the current file shows both."""
        return self._merged(take_wanted) or self.wanted

    def for_the_agent(self) -> Drafted | None:
        """Both sides between markers. None where only a person can tell which is right."""
        if marked := self._merged(mark_both):
            return Drafted(self.path, self.current, marked)
        if self.current is None or self.wanted is None:
            # Whichever side kept the file is the one with something to lose.
            return Drafted(self.path, self.current, self.current or self.wanted)
        return None

    def _merged(self, settle: Settle) -> Content | None:
        now, then = reviewable(self.current), reviewable(self.wanted)
        if not self.current or not self.wanted or now is None or then is None:
            return None
        text = merge_with(reviewable(self.base) or "", now, then, settle)
        new_mode = self.base and self.base.mode == self.current.mode != self.wanted.mode
        mode = self.wanted.mode if new_mode else self.current.mode
        return Content(encode_like(self.current.data, text), mode)


async def conflicts_of(drafted: Iterable[Drafted], view: View) -> list[Conflict]:
    found = []
    for path, old, new in drafted:
        try:
            current = (await view.read(path)).content
        except FileError:
            continue  # There is no second version to show. The merge says what is wrong.
        if not (current and current.is_folder):
            try:
                await asyncio.to_thread(carried, old, current, new)
            except FileError as error:
                found.append(Conflict(path, old, current, new, str(error)))
    return found
