"""Wakes a team's idle members. It decides from the store alone, so a crash loses nothing."""

import asyncio
import time
from collections.abc import Collection
from typing import TYPE_CHECKING

from agentls.agents.agent import Agent
from agentls.agents.creation import say_goodbye
from agentls.agents.records import Budget, Origin, new_id
from agentls.agents.setup import configuration_of, merge_limits, profile_of
from agentls.agents.turns import origin_of, resume_turn, start_turn
from agentls.teams import board, children, mail, roster, settling
from agentls.teams.team import BOARD, LEAD, Member, Team, TeamRecord
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Notice
from agentls_protocol.usage import Caps

if TYPE_CHECKING:
    from agentls.teams.extension import Teams


class Dispatcher:
    """For one team, while any of its members is at work."""

    def __init__(self, teams: "Teams", lead: Agent) -> None:
        self.lead = lead
        self.due = True
        """Something has changed since the last look."""
        self.looking = False
        self._teams = teams
        self._runtime = lead.runtime
        self.task: asyncio.Task[None] = lead.runtime.spawn(self._run())

    async def _run(self) -> None:
        # The claim keeps the whole team in this process.
        async with self.lead.claimed():
            while self.due:
                self.due, self.looking = False, True
                await self._look()
                self.looking = False
                self._runtime.stirred()
                await self._runtime.until(lambda: self.due or not self._at_work())

    def _at_work(self) -> bool:
        return any(self.lead in turn.agent.lineage for turn in self._runtime.running.values())

    async def _look(self) -> None:
        # A turn that ends from here on is not settled yet, so its agent waits for the next look.
        busy, settled = set(self._runtime.running), True
        while settled:
            async with self._teams.changing(self.lead, quietly=True) as team:
                if settled := await settling.settle(team):
                    continue
                idle = await self._idle_members(team, busy)
                await self._plan(team, idle)
        if team.record.halted:
            return
        wanted = await mail.to_be_woken(self.lead)
        for member in team.record.members:
            agent = idle.get(member.name)
            if agent and agent.progress.open_turn:
                await self._resume(agent)
            elif agent and member.state == "active" and member.name in wanted:
                await self._wake(team.record, member, agent)

    async def _idle_members(self, team: Team, busy: Collection[str]) -> dict[str, Agent]:
        idle = {}
        for member in team.record.members:
            if member.state == "retired" or member.agent_id in busy:
                continue
            if not (agent := await children.find_agent(self.lead, member.agent_id)):
                await roster.dismiss(team, member)
            elif not agent.turn:
                await agent.refresh()
                idle[member.name] = agent
        return idle

    async def _plan(self, team: Team, idle: dict[str, Agent]) -> None:
        if team.record.halted:
            return
        wanted, quiet = await mail.to_be_woken(self.lead), True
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
        lead, config = self.lead, await configuration_of(self.lead)
        try:
            own = profile_of(lead.spec, config).limits
        except AgentlsError as error:
            team.record.halted = True
            team.warn(f"The team has stopped. {error.message}")
            return
        limits = merge_limits(config.settings.limits, own, lead.spec.options.limits)
        if not lead.turn and lead.spec.caps != limits.agent:
            lead.amend(caps=limits.agent)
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
        team.parts.append(Notice(level="info", message="The team starts work."))
        insert = "INSERT OR IGNORE INTO turns VALUES (?, ?, NULL, ?, NULL)"
        team.execute(insert, turn_id, lead.id, lead.log.next_seq(1))

    async def _retire(self, team: Team, member: Member, agent: Agent) -> None:
        await roster.dismiss(team, member)
        mail.tell_lead(team, f"{member.name} has left the team.", wakes=False)
        await self._runtime.jobs.stop_all(agent.id)
        # One with a draft stays in the lists, so that its changes are not overlooked.
        if await children.drafted_files(agent):
            return
        async with agent.controlled():
            if client := self.lead.starter:
                await say_goodbye(agent, client.hello)
            agent.archived = not agent.turn
            await agent.commit()
        agent.announce()

    async def _resume(self, agent: Agent) -> None:
        try:
            await resume_turn(agent, self.lead.starter)
        except AgentlsError as error:
            if error.kind == "agent_busy":
                return
            message = f"{agent.spec.name} cannot go on yet. {error.message}"
            self._runtime.host.warn(agent.workspace, message)

    async def _wake(self, record: TeamRecord, member: Member, agent: Agent) -> None:
        if not record.origin:
            self.due = True  # The mail came after the plan.
            return
        if not (letters := await mail.waiting(self.lead, member.name)):
            return
        turn_id, leads = new_id("turn"), member.name == LEAD
        try:
            await start_turn(
                agent,
                mail.render(letters),
                self.lead.starter,
                options=record.options if leads else None,
                output_schema=record.output_schema if leads else None,
                origin=record.origin,
                turn_id=turn_id,
                writes=[mail.take(letters, turn_id)],
            )
        except AgentlsError as error:
            if error.kind != "agent_busy" and not self._runtime.closing:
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
        and not any(one.sender == member.name for one in await mail.unanswered(team.lead))
    )
