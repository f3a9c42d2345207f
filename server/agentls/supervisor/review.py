"""Review after the fact: what an agent has changed, and the user's keeps and reverts."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.conversation.change import Aside
from agentls.supervisor.agent import Agent, busy
from agentls.supervisor.undo import MAX_NAMED_FILES, Undo
from agentls.workspace.edits.verdicts import Selection
from agentls.workspace.reviews import Outcome, Reviews, Work
from agentls.workspace.store.decisions import Verdict
from agentls_protocol import changes
from agentls_protocol.events import ChangesReviewed

_NOTES = {
    "revert": "The user reviewed your changes, and reverted those to: {}\n"
    "Make them again only if you are asked to.",
    "take_back": "The user restored your reverted changes to: {}",
}


@dataclass
class Review:
    _undo: Undo
    _reviews: Reviews

    async def net_change(self, agent: Agent, params: changes.NetChangeParams) -> changes.NetChange:
        work = await self._work(agent, params.turn_id, with_kept=params.with_kept)
        paths = _paths(agent, params.paths or ())
        return await self._reviews.net_change(work, paths, brief=params.brief)

    async def decide(
        self, agent: Agent, verdict: Verdict, params: changes.VerdictParams
    ) -> changes.Reviewed:
        paths = None if params.paths is None else _paths(agent, params.paths)
        selection = Selection(params.hunks, paths)
        async with agent.controlled():
            if verdict == "revert":
                _require_all_idle(agent)
            work = await self._work(agent, None, with_kept=params.with_kept)
            outcome = await self._reviews.decide(work, verdict, params.revision, selection)
            return await _tell(agent, outcome)

    async def take_back(self, agent: Agent, decision_id: int | None) -> changes.Reviewed:
        async with agent.controlled():
            decision = await self._reviews.decision(agent.id, decision_id)
            if decision.verdict == "revert":
                _require_all_idle(agent)
            work = Work(agent.id, (), agent.roots, agent.spec.draft)
            return await _tell(agent, await self._reviews.take_back(work, decision))

    async def _work(self, agent: Agent, turn_id: str | None, *, with_kept: bool) -> Work:
        turn_ids, is_one = await self._undo.changing_turns(agent, turn_id), turn_id is not None
        return Work(agent.id, turn_ids, agent.roots, agent.spec.draft, with_kept or is_one, is_one)


async def _tell(agent: Agent, outcome: Outcome) -> changes.Reviewed:
    result, places = outcome
    if result.paths:
        paths = result.paths[:MAX_NAMED_FILES]
        event = ChangesReviewed(action=result.action, paths=paths, summary=result.summary)
        await agent.conversation.commit(event)
    if places:
        more = len(places) - MAX_NAMED_FILES
        named = ", ".join(places[:MAX_NAMED_FILES]) + (f", and {more} more" if more > 0 else "")
        await agent.conversation.commit(Aside(_NOTES[result.action].format(named)))
    return result


def _require_all_idle(agent: Agent) -> None:
    agent.require_idle()
    for turn in agent.family_turns.values():
        raise busy(turn.conversation)


def _paths(agent: Agent, names: Sequence[str]) -> list[Path]:
    return [Path(os.path.normpath(agent.roots[0] / name)) for name in names]
