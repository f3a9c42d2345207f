"""Who is in a team, and on whose account it works."""

from dataclasses import dataclass

from agentls.config.profile import Profile
from agentls.supervisor.agent import Agent
from agentls.supervisor.setups import Setups
from agentls.teams import board, children, mail
from agentls.teams.children import Children
from agentls.teams.records import BOARD, LEAD, USER, Member
from agentls.teams.team import Team
from agentls.turn.client import Client
from agentls.turn.limits import origin_of
from agentls.turn.turn import Turn
from agentls_protocol.agents import CreateParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.teams import SpawnParams

MAX_EVER = 200


@dataclass
class Roster:
    _setups: Setups
    _children: Children

    async def leading_profile(self, lead: Agent) -> Profile:
        profile = await self._setups.profile(lead)
        if lead.parent or not profile.team:
            why = "it works for another agent" if lead.parent else "its profile has no `team`"
            raise AgentlsError("denied", f"The agent {lead.id} cannot lead a team: {why}.")
        return profile

    async def spawn(
        self, team: Team, wish: SpawnParams, turn: Turn | None, agent_id: str | None
    ) -> Agent:
        """By the lead's `turn`, or else by the user."""
        lead, profile = team.lead, await self.leading_profile(team.lead)
        assert profile.team
        name = children.listed_profile(wish.profile, profile.team.profiles)
        if wish.name.casefold() in (USER, BOARD, *(m.name.casefold() for m in team.record.members)):
            raise AgentlsError("conflict", f"The name {wish.name} is taken.")
        if sum(member.present for member in team.teammates) >= profile.team.max_members:
            limit = f"{profile.team.max_members} teammates (team.max_members)"
            raise AgentlsError("limit", f"The team has reached its limit of {limit}.")
        if len(team.teammates) >= MAX_EVER:
            raise AgentlsError("limit", f"A lead spawns at most {MAX_EVER} teammates in its life.")
        if turn:
            follow(team, turn)
        member = Member(
            name=wish.name,
            agent_id="",
            auto_claim=wish.auto_claim,
            retire_when_idle=wish.retire_when_idle,
        )
        team.record.members.append(member)
        if wish.prompt:
            sender, turn_id = (LEAD, turn.id) if turn else (USER, None)
            await mail.send(team, sender, wish.name, wish.prompt, "message", turn_id)
        made = CreateParams(profile=name, agent_id=agent_id, name=wish.name, draft=wish.draft)
        model = (turn.setup.options if turn else lead.spec.options).model or profile.model
        child = await self._children.make(lead, made, model, member=wish.name)
        member.agent_id = child.id
        team.parts.insert(0, children.started(child, turn))
        lead.conversation.join_team(LEAD)
        return child


def follow(team: Team, turn: Turn) -> None:
    """A turn of the lead that no mail caused: from now on, the team works on its account."""
    record = team.record
    if turn.record.cause or turn.stopping or (record.origin and record.origin.turn_id == turn.id):
        return
    record.origin, record.halted, record.streak = origin_of(turn), False, 0
    record.options, record.output_schema = turn.record.options, turn.record.output_schema
    for member in record.members:
        if member.state == "stuck":
            member.revive()
    team.parts.append(team.store.prune())


def step_in(team: Team, client: Client | None, *, restart: bool) -> None:
    """The user acts on the team other than by prompting its lead."""
    lead, record = team.lead, team.record
    record.streak = 0
    record.halted &= not restart
    offer_client(lead, client)
    running = lead.family_turns.values()
    if not lead.progress.open_turn and not any(turn.record.cause for turn in running):
        record.origin = record.options = record.output_schema = None
        team.parts.append(team.store.prune())


def offer_client(lead: Agent, client: Client | None) -> None:
    """The team's turns ask the lead's client, for as long as that is there."""
    if client and (lead.starter is None or lead.starter.gone):
        lead.starter = client


async def dismiss(team: Team, member: Member) -> None:
    """Nobody is left waiting for its tasks or its answers."""
    member.state = "retired"
    board.release(team, member.name, assigned_too=True)
    for request in await team.store.unanswered():
        if request.to == member.name:
            approve = request.kind == "shutdown" or None
            mail.answer(team, request, f"{member.name} has left the team.", approve)
