"""What follows for a team when a member's turn ends."""

from agentls.agents.turn import Turn
from agentls.store.database import Write, encode
from agentls.teams import board, children, mail
from agentls.teams.team import LEAD, Member, Team, lead_of
from agentls_protocol.agents import TurnResult

MAX_FAILURES = 3
"""In a row. Then the member is stuck, and its mail waits."""


def record_ending(turn: Turn, result: TurnResult) -> Write:
    """Stored with the turn's end, so that `settle` sees it even after a crash."""
    brief = result.model_copy(update={"text": result.text[: mail.MAX_CHARS], "output": None})
    row = (lead_of(turn.agent).id, turn.agent.id, encode(brief.to_json()))
    return lambda connection: connection.execute("INSERT INTO endings VALUES (?, ?, ?)", row)


async def loose_ends(turn: Turn) -> str:
    """What a member that has answered has left undone."""
    lead, name = lead_of(turn.agent), turn.agent.spec.member
    lines = [
        f"Answer the {request.kind} {request.mail_id} with reply_mail."
        for request in await mail.unanswered(lead, turn.id)
        if request.kind in mail.DECISIONS
    ]
    if name != LEAD and not await mail.sent_in(lead, turn.id):
        held = await lead.runtime.db.rows(
            "SELECT id FROM tasks WHERE lead_id = ? AND json_extract(data, '$.owner') = ?"
            " AND json_extract(data, '$.status') = 'in_progress'",
            *(lead.id, name),
        )
        lines += [
            f"Task {task_id} is still in progress. Complete it with update_task, or tell the lead."
            for (task_id,) in held
        ]
    return "\n".join(lines)


async def settle(team: Team) -> bool:
    """The earliest ending, since each must see what the last stored. False if there is none."""
    select = "SELECT rowid, agent_id, result FROM endings WHERE lead_id = ? ORDER BY rowid LIMIT 1"
    if not (rows := await team.lead.runtime.db.rows(select, team.lead.id)):
        return False
    [(number, agent_id, data)] = rows
    team.execute("DELETE FROM endings WHERE rowid = ?", number)
    result, member = TurnResult.model_validate_json(data), team.find(agent_id)
    if not member or member.state == "retired":
        return True
    if result.status == "completed":
        member.failures = 0
        await _pass_on_answer(team, member, result)
    elif result.status == "cancelled":
        free_tasks(team, member)
    else:
        mail.give_back(team, result.turn_id)
        member.failures += 1
        if result.status == "limited" or member.failures >= MAX_FAILURES:
            # A trigger reports its spent budget once, for the whole team.
            origin = team.record.origin
            told = result.status == "limited" and bool(origin and origin.trigger)
            give_up(team, member, children.outcome_of(result), quietly=told)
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
    mail.drop_assignments(team, member.name)
    freed = ", ".join(task.task_id for task in board.release(team, member.name))
    return f" Its tasks are free again: {freed}." if freed else ""


async def _pass_on_answer(team: Team, member: Member, result: TurnResult) -> None:
    """A member that sends nothing and waits for nobody has given its answer in its last words."""
    lead, sent = team.lead, await mail.sent_in(team.lead, result.turn_id)
    read, still_open = await mail.read_in(lead, result.turn_id), await mail.unanswered(lead)
    member.briefed |= any(one.sender == LEAD for one in read)
    member.briefed &= not any(one.to == LEAD for one in sent)
    waits = any(one.sender == member.name for one in still_open) or (
        member.name == LEAD and any(m.agent_id in lead.runtime.running for m in team.teammates)
    )
    owed = [r for r in still_open if (r.to, r.kind, r.delivered) == (member.name, "request", True)]
    if sent or waits:
        team.record.news |= member.briefed
        return
    text = result.text.strip() or "(no answer)"
    agent = await children.find_agent(lead, member.agent_id)
    if (owed or member.briefed) and agent and agent is not lead:
        text += await children.draft_advice(agent)
    for request in owed:
        mail.answer(team, request, text)
    if member.briefed and not any(request.sender == LEAD for request in owed):
        mail.post(team, member.name, LEAD, text, wakes=not team.talked_out)
        team.count_message()
    member.briefed = False
