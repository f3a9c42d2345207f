"""What the user does with an agent's draft, and how its model hears of that."""

from collections.abc import Iterable
from functools import partial

from agentls.agents.agent import Agent
from agentls.agents.records import new_id
from agentls.agents.setup import configuration_of
from agentls.models.types import Message
from agentls.workspace.disk.paths import shown
from agentls.workspace.files import Files
from agentls_protocol.changes import Choice, DraftDiff, MarkedConflicts, MergeDraftResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Notice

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


async def diff(agent: Agent, *, peek: bool) -> DraftDiff:
    show = partial(shown, agent.roots)
    drafts = agent.runtime.files.drafts
    return await drafts.diff(draft_of(agent), _outer(agent), show, hand_out=not peek)


async def conflicts(agent: Agent) -> DraftDiff:
    show = partial(shown, agent.roots)
    return await agent.runtime.files.drafts.conflicts(draft_of(agent), _outer(agent), show)


async def merge(
    agent: Agent, choice: Choice, reason: str | None, *, resolving: bool
) -> MergeDraftResult:
    """Into what the draft's parent works in. The merge can be undone like a turn."""
    drafts, draft, turn_id = agent.runtime.files.drafts, draft_of(agent), new_id("turn")
    into = await _destination(agent, turn_id)
    accepted = await (drafts.settle if resolving else drafts.choose)(draft, into, choice)
    row = (turn_id, agent.id, agent.log.next_seq(1))
    insert = "INSERT INTO turns VALUES (?, ?, NULL, ?, NULL)"
    notice = Notice(level="info", message="The user merges the draft.")
    await agent.commit(notice, lambda connection: connection.execute(insert, row))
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
        await _tell(agent, "\n".join(lines))
    return result


async def mark_conflicts(agent: Agent) -> MarkedConflicts:
    show = partial(shown, agent.roots)
    drafts = agent.runtime.files.drafts
    marked, left = await drafts.mark_conflicts(draft_of(agent), _outer(agent), show)
    prompt = _RESOLVE.format(_listed(marked)) if marked else None
    return MarkedConflicts(marked=marked, conflicts=left, prompt=prompt)


async def discard(agent: Agent) -> None:
    files = agent.runtime.files
    await files.drafts.discard(draft_of(agent))
    # Else its next write of a whole file would take the loss of its lines for the user's edit.
    await files.outdate_views(agent.id, agent.id)
    await _tell(agent, _DISCARDED)


def _outer(agent: Agent) -> str | None:
    return next((a.spec.draft for a in agent.lineage if a.spec.draft != agent.spec.draft), None)


async def _destination(agent: Agent, turn_id: str) -> Files:
    return agent.runtime.files.open(
        workspace=agent.workspace,
        roots=agent.roots,
        agent_id=agent.id,
        turn_id=turn_id,
        secrets=(await configuration_of(agent)).settings.secrets,
        unconfined=False,
        draft=_outer(agent),
    )


async def _tell(agent: Agent, text: str) -> None:
    agent.history.add("note", Message("user", text), None)
    await agent.commit()


def _listed(names: Iterable[str]) -> str:
    return ", ".join(list(names)[:MAX_NAMED])
