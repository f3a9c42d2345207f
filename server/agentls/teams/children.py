"""What sub-agents and teammates have in common."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from agentls.config.fields import profile_name
from agentls.supervisor.agent import Agent
from agentls.supervisor.lifecycle import Lifecycle
from agentls.supervisor.registry import Registry
from agentls.supervisor.setups import Setups
from agentls.turn.turn import Turn
from agentls.workspace.disk.paths import shown
from agentls.workspace.drafts import Drafts
from agentls_protocol.agents import CreateParams, TurnResult
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import ChildStarted

MAX_FILES_NAMED = 20


def call_key(turn: Turn, call_id: str) -> str:
    """The same after a restart, and for no other call, even where a provider reuses ids."""
    reply, _ = turn.conversation.history.round()
    return f"{turn.id} {reply.id if reply else 0} {call_id}"


def child_id_for(turn: Turn, call_id: str) -> str:
    """A call that runs again after a crash finds its child by this."""
    return f"agent-{hashlib.sha256(ascii(call_key(turn, call_id)).encode()).hexdigest()[:12]}"


def listed_profile(given: str, listed: Sequence[str]) -> str:
    if (name := profile_name(given)) not in listed:
        message = f"The profile {given[:200]!r} is not on offer. Use one of: {', '.join(listed)}."
        raise AgentlsError("unknown_profile", message)
    return name


@dataclass
class Children:
    _registry: Registry
    _lifecycle: Lifecycle
    _setups: Setups
    _drafts: Drafts

    async def find(self, agent_id: str) -> Agent | None:
        return await self._registry.find(agent_id)

    async def make(
        self, parent: Agent, wish: CreateParams, model: str | None, member: str | None = None
    ) -> Agent:
        """Or find it, if it exists. `model` serves a child whose profile names none."""
        if wish.agent_id and (child := await self.find(wish.agent_id)):
            return child
        assert wish.profile
        if not (await self._setups.configuration(parent)).profile(wish.profile).model:
            wish = wish.model_copy(update={"model": model})
        return await self._lifecycle.create_child(parent, wish, member)

    async def drafted_files(self, child: Agent) -> str:
        """The files that its own draft changes; empty if it has none, or changes nothing."""
        if child.spec.draft != child.id:
            return ""
        show = partial(shown, child.roots)
        changes = (await self._drafts.changes(child.id, show)).proposals
        more = f" and {len(changes) - MAX_FILES_NAMED} more" if changes[MAX_FILES_NAMED:] else ""
        return ", ".join(change.name for change in changes[:MAX_FILES_NAMED]) + more

    async def draft_advice(self, child: Agent) -> str:
        """For its parent's model."""
        if not (files := await self.drafted_files(child)):
            return ""
        return (
            f"\n\nIts draft changes {files}. To apply that, call merge_draft with agent={child.id}."
        )


def started(child: Agent, turn: Turn | None) -> ChildStarted:
    return ChildStarted(
        turn_id=turn.id if turn else None,
        child_id=child.id,
        name=child.spec.name,
        profile=child.spec.profile_name,
    )


def outcome_of(result: TurnResult) -> str:
    """Completes a sentence that starts with the agent's name."""
    if result.error:
        return f"{'failed' if result.status == 'failed' else 'stopped'}: {result.error.message}"
    return "was cancelled." if result.status == "cancelled" else "has finished."
