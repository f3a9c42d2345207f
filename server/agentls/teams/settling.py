"""What follows for a team when a member's turn ends."""

from agentls.teams import board, mail
from agentls.teams.children import Children, outcome_of
from agentls.teams.records import DECISIONS, LEAD, Member
from agentls.teams.store import TeamStore
from agentls.teams.team import Team
from agentls_protocol.agents import TurnResult

MAX_FAILURES = 3
"""In a row. Then the member is stuck, and its mail waits."""


async def loose_ends(store: TeamStore, name: str, turn_id: str) -> str:
    """What a member that has answered has left undone."""
    lines = [
        f"Answer the {request.kind} {request.mail_id} with reply_mail."
        for request in await store.unanswered(turn_id)
        if request.kind in DECISIONS
    ]
    if name != LEAD and not await store.sent_in(turn_id):
        lines += [
            f"Task {task_id} is still in progress. Complete it with update_task, or tell the lead."
            for task_id in await store.tasks_in_progress(name)
        ]
    return "\n".join(lines)


async def settle(team: Team, children: Children) -> bool:
    """The earliest ending, since each must see what the last stored. False if there is none."""
    if not (ending := await team.store.first_ending()):
        return False
    agent_id, result, settled = ending
    team.parts.append(settled)
    member = team.find(agent_id)
    if not member or member.state == "retired":
        return True
    if result.status == "completed":
        member.failures = 0
        await _pass_on_answer(team, member, result, children)
    elif result.status == "cancelled":
        free_tasks(team, member)
    else:
        team.parts.append(team.store.give_back(result.turn_id))
        member.failures += 1
        if result.status == "limited" or member.failures >= MAX_FAILURES:
            # A trigger reports its spent budget once, for the whole team.
            origin = team.record.origin
            told = result.status == "limited" and bool(origin and origin.trigger)
            give_up(team, member, outcome_of(result), quietly=told)
    return True


def give_up(team: Team, member: Member, outcome: str, *, quietly: bool = False) -> None:
    if member.state != "active":
        return
    member.state = "stuck"
    if member.name != LEAD:
        text = f"{member.name} {outcome}{free_tasks(team, member)}"
        if not quietly:
            team.warn(f"{text} Send it mail to try again.")
        mail.tell_lead(team, text)


def free_tasks(team: Team, member: Member) -> str:
    """Returns a sentence to add about them."""
    if member.name == LEAD:
        return ""
    team.parts.append(team.store.drop_assignments(member.name))
    freed = ", ".join(task.task_id for task in board.release(team, member.name))
    return f" Its tasks are free again: {freed}." if freed else ""


async def _pass_on_answer(
    team: Team, member: Member, result: TurnResult, children: Children
) -> None:
    """A member that sends nothing and waits for nobody has given its answer in its last words."""
    lead, sent = team.lead, await team.store.sent_in(result.turn_id)
    read, still_open = await team.store.read_in(result.turn_id), await team.store.unanswered()
    member.briefed |= any(one.sender == LEAD for one in read)
    member.briefed &= not any(one.to == LEAD for one in sent)
    waits = any(one.sender == member.name for one in still_open) or (
        member.name == LEAD and any(m.agent_id in lead.family_turns for m in team.teammates)
    )
    owed = [r for r in still_open if (r.to, r.kind, r.delivered) == (member.name, "request", True)]
    if sent or waits:
        team.record.news |= member.briefed
        return
    text = result.text.strip() or "(no answer)"
    agent = await children.find(member.agent_id)
    if (owed or member.briefed) and agent and agent is not lead:
        text += await children.draft_advice(agent)
    for request in owed:
        mail.answer(team, request, text)
    if member.briefed and not any(request.sender == LEAD for request in owed):
        mail.post(team, member.name, LEAD, text, wakes=not team.talked_out)
        team.count_message()
    member.briefed = False
