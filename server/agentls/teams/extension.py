"""Where delegation joins the turn loop. An agent that uses none of it pays a few checks."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from agentls.supervisor.agent import Agent
from agentls.supervisor.registry import Registry
from agentls.teams import board, mail, offering, roster, settling
from agentls.teams.records import LEAD, USER
from agentls.teams.subagents import Subagents
from agentls.teams.teams import Teams
from agentls.tools.base import Tool
from agentls.turn.extension import TurnExtension
from agentls.turn.hooking import Decided, screen
from agentls.turn.turn import Turn
from agentls_protocol.errors import AgentlsError


@dataclass
class Delegation(TurnExtension):
    tool_names = offering.TOOL_NAMES

    _registry: Registry
    _teams: Teams
    _subagents: Subagents
    _tools: Mapping[str, Tool[Any]]

    def tools(self, turn: Turn) -> Sequence[Tool[Any]]:
        return [self._tools[name] for name in offering.tool_names(turn)]

    def instructions(self, turn: Turn, offered: Collection[str]) -> str:
        return offering.instructions(turn, offered)

    async def recap(self, turn: Turn) -> str:
        _, tasks = await self._teams.store_of(self._registry.of(turn)).load()
        lines = [board.describe(task) for task in tasks.values() if task.status != "cancelled"]
        return "\n".join(["The plan:", *lines]) if lines else ""

    async def before_request(self, turn: Turn) -> None:
        await self._subagents.collect(turn)
        if turn.record.counts.get("mail refused"):
            raise AgentlsError("limit", mail.TALKED_OUT)
        if turn.conversation.spec.member:
            agent = self._registry.of(turn)
            if not turn.record.cause and turn.record.count("team told") == 1:
                await self._prompted(agent, turn)
            await self._deliver(agent, turn)

    async def before_end(self, turn: Turn) -> None:
        if await self._subagents.await_results(turn) or not (name := turn.conversation.spec.member):
            return
        store = self._teams.store_of(self._registry.of(turn))
        left = await settling.loose_ends(store, name, turn.id)
        if left and turn.record.count("loose ends") == 1:
            await turn.conversation.add_note(left)

    async def _prompted(self, agent: Agent, turn: Turn) -> None:
        async with self._teams.changing(agent) as team:
            if turn.stopping or not (member := team.find(agent.id)):
                return
            member.revive()
            if member.name == LEAD:
                roster.follow(team, turn)
            else:
                roster.step_in(team, turn.starter, restart=True)

    async def _deliver(self, agent: Agent, turn: Turn) -> None:
        store, letters, additions = self._teams.store_of(agent), [], []
        for letter in await store.unread(agent.spec.member or ""):
            decided = await screen(turn, letter.text) if letter.sender == USER else Decided()
            if decided.deny:
                await turn.conversation.commit(store.take([letter], ""))
                continue
            letters.append(letter)
            additions += [decided.prompt] if decided.prompt else []
        if letters:
            news = await mail.render_once(letters, store, turn.conversation.history)
            text = "\n\n".join([news, *additions])
            await turn.conversation.add_note(text, store.take(letters, turn.id))
