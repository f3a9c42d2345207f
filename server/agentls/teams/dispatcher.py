"""Wakes a team's idle members. It decides from the store alone, so a crash loses nothing."""

import time
from collections.abc import Collection
from dataclasses import dataclass

from agentls.conversation.records import Budget, Origin, new_id
from agentls.supervisor.agent import Agent
from agentls.supervisor.host import Host
from agentls.supervisor.lifecycle import Lifecycle
from agentls.supervisor.profiles import profile_of
from agentls.supervisor.setups import Setups
from agentls.supervisor.supervisor import Supervisor
from agentls.system.waking import Signal
from agentls.teams import board, mail, roster, settling
from agentls.teams.children import Children
from agentls.teams.records import BOARD, LEAD, Member
from agentls.teams.team import Team
from agentls.teams.teams import Teams
from agentls.tools.shell.jobs import Jobs
from agentls.turn.limits import merge_limits, origin_of
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Caps


@dataclass(eq=False)
class Dispatcher:
    """For one team, while any of its members is at work."""

    _teams: Teams
    _children: Children
    _supervisor: Supervisor
    _lifecycle: Lifecycle
    _setups: Setups
    _jobs: Jobs
    _host: Host
    _signal: Signal
    lead: Agent
    due: bool = True
    """Something has changed since the last look."""
    looking: bool = False

    async def run(self) -> None:
        # The claim keeps the whole team in this process.
        async with self.lead.claimed():
            while self.due:
                self.due, self.looking = False, True
                await self._look()
                self.looking = False
                self._signal.stir()
                await self._signal.until(lambda: self.due or not self.lead.family_turns)

    async def _look(self) -> None:
        # A turn that ends from here on is not settled yet, so its agent waits for the next look.
        busy, settled = set(self.lead.family_turns), True
        while settled:
            async with self._teams.changing(self.lead, quietly=True) as team:
                if settled := await settling.settle(team, self._children):
                    continue
                idle = await self._idle_members(team, busy)
                await self._plan(team, idle)
        if team.record.halted:
            return
        wanted = await team.store.to_be_woken()
        for member in team.record.members:
            agent = idle.get(member.name)
            if agent and agent.progress.open_turn:
                await self._resume(agent)
            elif agent and member.state == "active" and member.name in wanted:
                await self._wake(team, member, agent)

    async def _idle_members(self, team: Team, busy: Collection[str]) -> dict[str, Agent]:
        idle = {}
        for member in team.record.members:
            if member.state == "retired" or member.agent_id in busy:
                continue
            if not (agent := await self._children.find(member.agent_id)):
                await roster.dismiss(team, member)
            elif not agent.turn:
                await agent.refresh()
                idle[member.name] = agent
        return idle

    async def _plan(self, team: Team, idle: dict[str, Agent]) -> None:
        if team.record.halted:
            return
        wanted, quiet = await team.store.to_be_woken(), True
        for member in team.teammates:
            agent = idle.get(member.name)
            if not agent or agent.progress.open_turn:
                quiet &= member.state == "retired"
            elif member.state == "leaving":
                await self._retire(team, member, agent)
            elif member.state == "active":
                if member.name in wanted or _assign(team, member):
                    quiet = False
                elif await _is_done(team, member, agent):
                    await self._retire(team, member, agent)
        if quiet and team.record.news:
            team.record.news = False
            tasks = board.summary(team) if team.tasks else ""
            mail.tell_lead(team, f"All teammates are idle. {tasks}".strip())
        if wanted or not quiet:
            await self._open_account(team)

    async def _open_account(self, team: Team) -> None:
        """A script's team has no turn of the lead to count towards, so it gets an empty one."""
        lead, config = self.lead, await self._setups.configuration(self.lead)
        try:
            own = profile_of(lead.spec, config).limits
        except AgentlsError as error:
            team.record.halted = True
            team.warn(f"The team has stopped. {error.message}")
            return
        limits = merge_limits(config.settings.limits, own, lead.spec.options.limits)
        if not lead.turn and lead.spec.caps != limits.agent:
            lead.conversation.note_caps(limits.agent)
        if team.record.origin:
            return
        if lead.turn and lead.turn.prepared:
            team.record.origin = origin_of(lead.turn)
            return
        turn_id = lead.progress.open_turn.turn_id if lead.progress.open_turn else new_id("turn")
        deadline = None if limits.turn.seconds is None else time.time() + limits.turn.seconds
        budget = Budget(agent_id=lead.id, turn_id=turn_id, caps=limits.turn, deadline=deadline)
        budgets = [] if limits.turn == Caps() else [budget]
        team.record.origin = Origin(turn_id=turn_id, budgets=budgets)
        team.parts += lead.conversation.stand_in_turn(turn_id, "The team starts work.")

    async def _retire(self, team: Team, member: Member, agent: Agent) -> None:
        await roster.dismiss(team, member)
        mail.tell_lead(team, f"{member.name} has left the team.", wakes=False)
        await self._jobs.stop_all(agent.id)
        # One with a draft stays in the lists, so that its changes are not overlooked.
        if await self._children.drafted_files(agent):
            return
        async with agent.controlled():
            if not agent.turn:
                starter = self.lead.starter
                await self._lifecycle.archive(agent, starter.hello if starter else None)

    async def _resume(self, agent: Agent) -> None:
        try:
            await self._supervisor.resume(agent, self.lead.starter)
        except AgentlsError as error:
            if error.kind == "agent_busy":
                return
            message = f"{agent.spec.name} cannot go on yet. {error.message}"
            self._host.warn(agent.workspace, message)

    async def _wake(self, planned: Team, member: Member, agent: Agent) -> None:
        record, store = planned.record, planned.store
        if not record.origin:
            self.due = True  # The mail came after the plan.
            return
        if not (letters := await store.unread(member.name)):
            return
        turn_id, leads = new_id("turn"), member.name == LEAD
        try:
            async with agent.claimed() as conversation:
                text = await mail.render_once(letters, store, conversation.history)
            await self._supervisor.start(
                agent,
                text,
                self.lead.starter,
                options=record.options if leads else None,
                output_schema=record.output_schema if leads else None,
                origin=record.origin,
                turn_id=turn_id,
                parts=[store.take(letters, turn_id)],
            )
        except AgentlsError as error:
            if error.kind not in ("agent_busy", "disconnected"):
                async with self._teams.changing(self.lead) as team:
                    outcome = f"cannot start: {error.message}"
                    settling.give_up(team, team.member_of(agent), outcome)
                    if leads:
                        team.warn(f"The lead {outcome}")


def _assign(team: Team, member: Member) -> bool:
    """By mail, which then is stored, redelivered and bounded like any other."""
    task = board.next_ready(team, member.name, unowned=member.auto_claim)
    if not task or team.talked_out or board.in_progress(team, member.name):
        return False
    board.claim(team, member.name, task.task_id)
    advice = "Do it, then complete it with update_task."
    text = f"Task {task.task_id} is yours: {task.title}\n{task.description}"
    mail.post(team, BOARD, member.name, f"{text.strip()}\n{advice}")
    team.count_message()
    team.record.news = True
    return True


async def _is_done(team: Team, member: Member, agent: Agent) -> bool:
    """One that has had nothing to do yet is still waiting for its work."""
    owners = (member.name, None) if member.auto_claim else (member.name,)
    return (
        member.retire_when_idle
        and bool(agent.progress.turn or (member.auto_claim and team.tasks))
        and not any(t.status in board.OPEN and t.owner in owners for t in team.tasks.values())
        and not any(one.sender == member.name for one in await team.store.unanswered())
    )
