"""A team, its mail and its board. The caller acts as the user."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from agentls.daemon.handlers.table import handles
from agentls.daemon.session import Session
from agentls.teams import board, mail, roster
from agentls.teams.dispatchers import Dispatchers
from agentls.teams.records import LEAD, USER
from agentls.teams.roster import Roster
from agentls.teams.team import Team, lead_of
from agentls.teams.teams import Teams
from agentls_protocol import methods, teams
from agentls_protocol.agents import Created
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import AgentRef

ELSEWHERE_POLL_SECONDS = 1


@dataclass
class TeamHandlers:
    _teams: Teams
    _roster: Roster
    _dispatchers: Dispatchers

    @handles(methods.TEAM_SPAWN)
    async def spawn(self, session: Session, params: teams.SpawnParams) -> Created:
        async with self._changing(session, params, restart=True) as team:
            teammate = await self._roster.spawn(team, params, None, None)
            session.subscriptions.follow(teammate.id)
        return Created(agent_id=teammate.id)

    @handles(methods.MAIL_SEND)
    async def send(self, session: Session, params: teams.SendMailParams) -> teams.Mails:
        async with self._changing(session, params, restart=True) as team:
            if not team.lead.spec.member:
                await self._roster.leading_profile(team.lead)
            sent = await mail.send(team, USER, params.to, params.text, params.kind)
            team.lead.conversation.join_team(LEAD)
        return teams.Mails(mail=sent)

    @handles(methods.MAIL_REPLY)
    async def reply(self, session: Session, params: teams.ReplyParams) -> teams.Mail:
        async with self._changing(session, params, restart=True) as team:
            sent = await mail.reply(team, USER, params.mail_id, params.text, params.approve, None)
            team.lead.conversation.join_team(LEAD)
        return sent

    @handles(methods.MAIL_WAIT)
    async def wait_for_reply(self, session: Session, params: teams.WaitReplyParams) -> teams.Mail:
        lead = lead_of(await session.agent(params.agent_id))
        store = self._teams.store_of(lead)
        request = await store.request(params.mail_id)
        if not lead.held_elsewhere:
            self._dispatchers.stir(lead, session)  # After a restart, nothing else may set it going.
        with suppress(TimeoutError):
            async with asyncio.timeout(params.timeout):
                while True:
                    seen = self._teams.changes
                    if answer := await store.reply_to(request.mail_id):
                        return answer
                    await self._teams.changed_since(seen, ELSEWHERE_POLL_SECONDS)
        raise AgentlsError("timeout", f"{request.to} did not reply in {params.timeout:g} seconds.")

    @handles(methods.MAIL_LIST)
    async def list_mail(self, session: Session, params: AgentRef) -> teams.Mails:
        store = self._teams.store_of(await session.agent(params.agent_id))
        return teams.Mails(mail=await store.latest())

    @handles(methods.TASK_LIST)
    async def list_tasks(self, session: Session, params: AgentRef) -> teams.Tasks:
        _, tasks = await self._teams.store_of(await session.agent(params.agent_id)).load()
        return teams.Tasks(tasks=list(tasks.values()))

    @handles(methods.TASK_CREATE)
    async def create_task(self, session: Session, params: teams.CreateTaskParams) -> teams.Task:
        task = board.draft_task(params.task_id, params.title, params.description, params.depends_on)
        async with self._changing(session, params, restart=False) as team:
            board.add(team, [task])
        return task

    @handles(methods.TASK_CLAIM)
    async def claim_task(self, session: Session, params: teams.ClaimTaskParams) -> teams.Task:
        async with self._changing(session, params, restart=False) as team:
            member = team.member_of(await session.agent(params.agent_id))
            return board.claim(team, team.named(member.name).name, params.task_id)

    @handles(methods.TASK_UPDATE)
    async def update_task(self, session: Session, params: teams.UpdateTaskParams) -> teams.Task:
        changes = (params.status, params.owner, params.depends_on)
        async with self._changing(session, params, restart=False) as team:
            return board.update(team, USER, params.task_id, *changes)

    @asynccontextmanager
    async def _changing(
        self, session: Session, params: AgentRef, *, restart: bool
    ) -> AsyncIterator[Team]:
        """Tidying the board does not `restart` a team that was cancelled; writing to it does."""
        async with self._teams.changing(await session.agent(params.agent_id)) as team:
            roster.step_in(team, session, restart=restart)
            yield team
