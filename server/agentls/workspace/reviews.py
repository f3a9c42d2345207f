"""An agent's net change, and the user's verdicts on it."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.paths import shown
from agentls.workspace.edits.change_set import BadChoice
from agentls.workspace.edits.net_change import Net, Review
from agentls.workspace.edits.verdicts import Selection, Verdicts
from agentls.workspace.edits.writer import Writer, Writes
from agentls.workspace.store.decisions import Decision, Decisions, Verdict
from agentls.workspace.store.errors import for_clients
from agentls.workspace.store.journal import Author
from agentls.workspace.views.view import View
from agentls_protocol.changes import NetChange, Reviewed
from agentls_protocol.errors import AgentlsError


class Work(NamedTuple):
    """What is under review."""

    agent_id: str
    turn_ids: Sequence[str]
    roots: Sequence[Path]
    draft: str | None
    with_kept: bool = False
    as_left: bool = False


class Outcome(NamedTuple):
    result: Reviewed
    places: list[str]
    """Where files were written, for the model."""


@dataclass(frozen=True)
class Reviews:
    _writes: Writes
    _view: Callable[[str | None], View]

    async def net_change(self, work: Work, paths: Sequence[Path], *, brief: bool) -> NetChange:
        with for_clients():
            net = await self._net(work)
        return await asyncio.to_thread(net.report, partial(shown, work.roots), paths, brief=brief)

    async def decide(
        self, work: Work, verdict: Verdict, revision: str, selection: Selection
    ) -> Outcome:
        with for_clients(), _choices_checked():
            net, verdicts = await self._net(work), self._verdicts(work)
            if revision != await asyncio.to_thread(lambda: net.revision):
                raise AgentlsError(
                    "conflict", "The changes are no longer those that you saw. Look at them again."
                )
            act = verdicts.keep if verdict == "keep" else verdicts.revert
            return Outcome(await self._writes.to_the_end(act(net, selection)), verdicts.places)

    async def decision(self, agent_id: str, decision_id: int | None) -> Decision:
        with for_clients():
            decisions = Decisions(self._writes.journal.store)
            found = await asyncio.to_thread(decisions.find, agent_id, decision_id)
        if found is None:
            which = "" if decision_id is None else f" numbered {decision_id}"
            raise AgentlsError("not_found", f"There is no keep or revert{which} to take back.")
        return found

    async def take_back(self, work: Work, decision: Decision) -> Outcome:
        verdicts = self._verdicts(work)
        with for_clients():
            result = await self._writes.to_the_end(verdicts.take_back(decision))
        return Outcome(result, verdicts.places)

    async def _net(self, work: Work) -> Net:
        now = None if work.as_left else self._view(work.draft)
        show = partial(shown, work.roots)
        review = Review(self._writes.journal, show, work.draft, now, work.with_kept)
        return await review.run(work.turn_ids)

    def _verdicts(self, work: Work) -> Verdicts:
        author = Author(work.agent_id, "", work.draft)
        writer = Writer(self._writes, self._view(work.draft), author, recorded=False)
        return Verdicts(writer, partial(shown, work.roots))


@contextmanager
def _choices_checked() -> Iterator[None]:
    try:
        yield
    except BadChoice as error:
        raise AgentlsError("invalid_params", str(error)) from None
