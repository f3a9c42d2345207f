"""What the user does with an agent's draft, and how its model hears of that."""

from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from agentls.conversation.change import Aside
from agentls.conversation.records import new_id
from agentls.supervisor.agent import Agent, busy
from agentls.supervisor.setups import Setups
from agentls.workspace.disk.paths import shown
from agentls.workspace.files import Files
from agentls.workspace.service import FileService
from agentls_protocol.changes import Choice, DraftDiff, MarkedConflicts, MergeDraftResult
from agentls_protocol.errors import AgentlsError

MAX_NAMED = 100
_DISCARDED = "The user discarded your draft. All its changes are gone, so view files again."
_RESOLVE = (
    "Your draft conflicts with changes made in the workspace to: {}. Your draft now holds both "
    "versions of those lines, between conflict markers. A file that one side deleted is kept. "
    "View each file, combine what both sides intend, and remove the markers."
)


def draft_of(agent: Agent) -> str:
    if agent.spec.draft is None:
        raise AgentlsError("not_found", f"The agent {agent.id} does not work in a draft.")
    return agent.spec.draft


@asynccontextmanager
async def at_rest(agent: Agent) -> AsyncIterator[Agent]:
    """The agent, controlled, while nobody works in its draft."""
    async with agent.controlled():
        draft, (*_, top) = draft_of(agent), agent.lineage
        for turn in top.family_turns.values():
            if turn.conversation.spec.draft == draft:
                raise busy(turn.conversation, "Wait until the draft is finished.")
        yield agent


@dataclass
class DraftActions:
    _files: FileService
    _setups: Setups

    async def diff(self, agent: Agent, *, peek: bool) -> DraftDiff:
        show = partial(shown, agent.roots)
        return await self._files.drafts.diff(
            draft_of(agent), _outer(agent), show, hand_out=not peek
        )

    async def conflicts(self, agent: Agent) -> DraftDiff:
        show = partial(shown, agent.roots)
        return await self._files.drafts.conflicts(draft_of(agent), _outer(agent), show)

    async def merge(
        self, agent: Agent, choice: Choice, reason: str | None, *, resolving: bool
    ) -> MergeDraftResult:
        """Into what the draft's parent works in. The merge can be undone like a turn."""
        drafts, draft, turn_id = self._files.drafts, draft_of(agent), new_id("turn")
        into = await self._destination(agent, turn_id)
        accepted = await (drafts.settle if resolving else drafts.choose)(draft, into, choice)
        conversation = agent.conversation
        await conversation.commit(
            *conversation.stand_in_turn(turn_id, "The user merges the draft.")
        )
        result = await drafts.land(draft, into, accepted)

        left = [proposal.name for proposal in (await drafts.changes(draft, into.show)).proposals]
        facts = {
            "The user merged your draft's changes to": result.changed,
            "The user reworded or chose between versions, so view again": [
                one.proposal.name for one in accepted if one.content != one.settled
            ],
            "These conflict with changes in the workspace": [one.path for one in result.conflicts],
            "Not merged in full, and still in your draft": left,
        }
        lines = [f"{fact}: {_listed(names)}" for fact, names in facts.items() if names]
        if reason:
            lines.append(f"The user's comment: {reason}")
        if lines:
            await agent.conversation.commit(Aside("\n".join(lines)))
        return result

    async def mark_conflicts(self, agent: Agent) -> MarkedConflicts:
        show = partial(shown, agent.roots)
        marked, left = await self._files.drafts.mark_conflicts(draft_of(agent), _outer(agent), show)
        prompt = _RESOLVE.format(_listed(marked)) if marked else None
        return MarkedConflicts(marked=marked, conflicts=left, prompt=prompt)

    async def discard(self, agent: Agent) -> None:
        await self._files.drafts.discard(draft_of(agent))
        # Else its next write of a whole file would take the loss of its lines for the user's edit.
        await self._files.outdate_views(agent.id, agent.id)
        await agent.conversation.commit(Aside(_DISCARDED))

    async def _destination(self, agent: Agent, turn_id: str) -> Files:
        return self._files.open(
            workspace=agent.workspace,
            roots=agent.roots,
            agent_id=agent.id,
            turn_id=turn_id,
            secrets=(await self._setups.configuration(agent)).settings.secrets,
            unconfined=False,
            draft=_outer(agent),
        )


def _outer(agent: Agent) -> str | None:
    return next((a.spec.draft for a in agent.lineage if a.spec.draft != agent.spec.draft), None)


def _listed(names: Iterable[str]) -> str:
    return ", ".join(list(names)[:MAX_NAMED])
