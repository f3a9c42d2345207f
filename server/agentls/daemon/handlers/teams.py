"""A team, its mail and its board. The caller acts as the user."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import TYPE_CHECKING

from agentls.daemon.handlers.table import handles
from agentls.teams import board, mail, roster
from agentls.teams.team import USER, Team, lead_of, read_tasks
from agentls_protocol import methods, teams
from agentls_protocol.agents import Created
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import AgentRef

if TYPE_CHECKING:
    from agentls.daemon.session import Session

ELSEWHERE_POLL_SECONDS = 1


@asynccontextmanager
async def _changing(session: Session, params: AgentRef, *, restart: bool) -> AsyncIterator[Team]:
    """Tidying the board does not `restart` a team that was cancelled; writing to it does."""
    async with session.daemon.teams.changing(await session.agent(params.agent_id)) as team:
        roster.step_in(team, session, restart=restart)
        yield team


@handles(methods.TEAM_SPAWN)
async def spawn(session: Session, params: teams.SpawnParams) -> Created:
    async with _changing(session, params, restart=True) as team:
        teammate = await roster.spawn(team, params, None, None)
        session.subscriptions.follow(teammate.id)
    return Created(agent_id=teammate.id)


@handles(methods.MAIL_SEND)
async def send(session: Session, params: teams.SendMailParams) -> teams.Mails:
    async with _changing(session, params, restart=True) as team:
        if not team.lead.spec.member:
            await roster.leading_profile(team.lead)
        sent = await mail.send(team, USER, params.to, params.text, params.kind)
        roster.enrol(team.lead)
    return teams.Mails(mail=sent)


@handles(methods.MAIL_REPLY)
async def reply(session: Session, params: teams.ReplyParams) -> teams.Mail:
    async with _changing(session, params, restart=True) as team:
        sent = await mail.reply(team, USER, params.mail_id, params.text, params.approve, None)
        roster.enrol(team.lead)
    return sent


@handles(methods.MAIL_WAIT)
async def wait_for_reply(session: Session, params: teams.WaitReplyParams) -> teams.Mail:
    lead, all_teams = lead_of(await session.agent(params.agent_id)), session.daemon.teams
    request = await mail.find_request(lead, params.mail_id)
    if not session.runtime.leases.held_elsewhere(lead.id):
        all_teams.stir(lead, session)  # After a restart, nothing else may set it going.
    with suppress(TimeoutError):
        async with asyncio.timeout(params.timeout):
            while True:
                seen = all_teams.changes
                if answer := await mail.reply_to(lead, request.mail_id):
                    return answer
                await all_teams.changed_since(seen, ELSEWHERE_POLL_SECONDS)
    raise AgentlsError("timeout", f"{request.to} did not reply in {params.timeout:g} seconds.")


@handles(methods.MAIL_LIST)
async def list_mail(session: Session, params: AgentRef) -> teams.Mails:
    return teams.Mails(mail=await mail.latest(lead_of(await session.agent(params.agent_id))))


@handles(methods.TASK_LIST)
async def list_tasks(session: Session, params: AgentRef) -> teams.Tasks:
    lead = lead_of(await session.agent(params.agent_id))
    tasks = await session.runtime.db.read(lambda connection: read_tasks(connection, lead.id))
    return teams.Tasks(tasks=list(tasks.values()))


@handles(methods.TASK_CREATE)
async def create_task(session: Session, params: teams.CreateTaskParams) -> teams.Task:
    task = board.draft_task(params.task_id, params.title, params.description, params.depends_on)
    async with _changing(session, params, restart=False) as team:
        board.add(team, [task])
    return task


@handles(methods.TASK_CLAIM)
async def claim_task(session: Session, params: teams.ClaimTaskParams) -> teams.Task:
    async with _changing(session, params, restart=False) as team:
        member = team.member_of(await session.agent(params.agent_id))
        return board.claim(team, team.named(member.name).name, params.task_id)


@handles(methods.TASK_UPDATE)
async def update_task(session: Session, params: teams.UpdateTaskParams) -> teams.Task:
    changes = (params.status, params.owner, params.depends_on)
    async with _changing(session, params, restart=False) as team:
        return board.update(team, USER, params.task_id, *changes)
