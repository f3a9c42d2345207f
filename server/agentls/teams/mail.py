"""A team's mail. A turn takes its share as it reads it, and gives it back if it fails."""

import time
from collections.abc import Sequence

from agentls.agents.agent import Agent
from agentls.agents.records import new_id
from agentls.agents.summaries import id_list
from agentls.store.database import Write, encode
from agentls.teams.team import BOARD, LEAD, MAX_STREAK, USER, Team
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import MailSent
from agentls_protocol.teams import Mail, MailKind

MAX_CHARS = 20_000
MAX_WAITING = 200
MAX_AT_ONCE = 50
MAX_CHARS_AT_ONCE = 50_000
MAX_LISTED = 500
MAX_KEPT = 5000
DECISIONS = ("plan_approval", "shutdown")
REQUESTS = ("request", *DECISIONS)
TALKED_OUT = (
    f"The team has sent {MAX_STREAK} messages without completing a task, which is the limit."
)
_UNANSWERED = (
    f"kind IN {REQUESTS} AND NOT EXISTS (SELECT 1 FROM mail AS r WHERE r.reply_to = mail.id)"
)


async def send(
    team: Team, sender: str, to: str, text: str, kind: MailKind, turn_id: str | None = None
) -> list[Mail]:
    """From a member or the user. `to` may be `*`, which makes one for each other member."""
    _check_text(text, may_be_empty=kind == "shutdown")
    if sender != USER and team.talked_out:
        raise AgentlsError("limit", TALKED_OUT)
    names = _recipients(team, sender, to.strip(), kind)
    count = "SELECT count(*) FROM mail WHERE lead_id = ? AND taken_by IS NULL AND recipient = ?"
    for name in names:
        if await team.lead.runtime.db.rows(count, team.lead.id, name) >= [(MAX_WAITING,)]:
            raise AgentlsError("too_large", f"{name} has {MAX_WAITING} unread messages already.")
    for member in team.record.members:
        if member.name in names and (sender == USER or (sender, member.state) == (LEAD, "stuck")):
            member.revive()
    if sender != USER:
        team.count_message()
    return [post(team, sender, name, text, kind, turn_id=turn_id) for name in names]


async def reply(
    team: Team, sender: str, mail_id: str, text: str, approve: bool | None, turn_id: str | None
) -> Mail:
    request = await find_request(team.lead, mail_id)
    if request.to != sender:
        raise AgentlsError("denied", f"Only {request.to} can answer {request.mail_id}.")
    if await reply_to(team.lead, request.mail_id):
        raise AgentlsError("already_answered", f"{request.mail_id} is answered already.")
    if request.kind in DECISIONS and approve is None:
        raise AgentlsError("invalid_params", f"approve: a {request.kind} needs true or false.")
    _check_text(text, may_be_empty=approve is not None)
    if request.kind == "shutdown" and approve:
        team.named(sender).state = "leaving"
    return answer(team, request, text, approve, turn_id)


def answer(
    team: Team, request: Mail, text: str, approve: bool | None = None, turn_id: str | None = None
) -> Mail:
    mail = _new(request.to, request.sender, text, "reply")
    mail.reply_to, mail.approved = request.mail_id, approve
    return _store(team, mail, turn_id, wakes=True)


def post(
    team: Team,
    sender: str,
    to: str,
    text: str,
    kind: MailKind = "message",
    *,
    turn_id: str | None = None,
    wakes: bool = True,
) -> Mail:
    """With no checks."""
    return _store(team, _new(sender, to, text, kind), turn_id, wakes=wakes)


def tell_lead(team: Team, text: str, *, wakes: bool = True) -> None:
    """A lead that nobody has prompted only holds a script's team together, so it sleeps on."""
    post(team, BOARD, LEAD, text, wakes=wakes and team.lead.progress.turn is not None)


def take(mail: Sequence[Mail], turn_id: str) -> Write:
    update = "UPDATE mail SET taken_by = ? WHERE id IN (SELECT value FROM json_each(?))"
    values = (turn_id, id_list([one.mail_id for one in mail]))
    return lambda connection: connection.execute(update, values)


def give_back(team: Team, turn_id: str) -> None:
    update = "UPDATE mail SET taken_by = NULL WHERE lead_id = ? AND taken_by = ?"
    team.execute(update, team.lead.id, turn_id)


def drop_assignments(team: Team, name: str) -> None:
    team.execute(
        "UPDATE mail SET taken_by = '' WHERE lead_id = ? AND taken_by IS NULL AND recipient = ?"
        " AND json_extract(data, '$.sender') = ?",
        *(team.lead.id, name, BOARD),
    )


def prune(team: Team) -> None:
    team.execute(
        f"DELETE FROM mail WHERE lead_id = ?1 AND taken_by NOT NULL AND NOT ({_UNANSWERED})"
        " AND rowid <= (SELECT rowid FROM mail WHERE lead_id = ?1"
        f" ORDER BY rowid DESC LIMIT 1 OFFSET {MAX_KEPT})",
        team.lead.id,
    )


def render(mail: Sequence[Mail]) -> str:
    """Each line is quoted, so that no text can pass for another sender's."""
    blocks = []
    for one in mail:
        head = f"Mail from {one.sender}"
        if one.kind == "reply":
            verdict = {True: ", approved", False: ", refused", None: ""}[one.approved]
            head = f"Reply from {one.sender} to {one.reply_to}{verdict}"
        elif one.kind in REQUESTS:
            head = f"{head} ({one.kind} {one.mail_id}; answer with reply_mail)"
        blocks.append("\n> ".join([f"{head}:", *one.text.splitlines()]))
    return "\n\n".join(blocks)


async def waiting(lead: Agent, name: str) -> list[Mail]:
    """The oldest, and no more than one request should carry."""
    unread = f"taken_by IS NULL AND recipient = ? ORDER BY rowid LIMIT {MAX_AT_ONCE}"
    found = await _select(lead, unread, name)
    while found[1:] and sum(len(one.text) for one in found) > MAX_CHARS_AT_ONCE:
        found.pop()
    return found


async def to_be_woken(lead: Agent) -> set[str]:
    select = "SELECT DISTINCT recipient FROM mail WHERE lead_id = ? AND taken_by IS NULL AND wakes"
    return {name for (name,) in await lead.runtime.db.rows(select, lead.id)}


async def latest(lead: Agent) -> list[Mail]:
    return (await _select(lead, f"true ORDER BY rowid DESC LIMIT {MAX_LISTED}"))[::-1]


async def read_in(lead: Agent, turn_id: str) -> list[Mail]:
    return await _select(lead, "taken_by = ?", turn_id)


async def sent_in(lead: Agent, turn_id: str) -> list[Mail]:
    return await _select(lead, "sent_in = ?", turn_id)


async def unanswered(lead: Agent, turn_id: str | None = None) -> list[Mail]:
    """All open requests, or those that a turn has read."""
    if turn_id:
        return await _select(lead, f"taken_by = ? AND {_UNANSWERED}", turn_id)
    return await _select(lead, _UNANSWERED)


async def reply_to(lead: Agent, mail_id: str) -> Mail | None:
    return next(iter(await _select(lead, "reply_to = ?", mail_id)), None)


async def find_request(lead: Agent, mail_id: str) -> Mail:
    if not (found := await _select(lead, f"id = ? AND kind IN {REQUESTS}", mail_id.strip())):
        raise AgentlsError("not_found", f"The team has no request {mail_id[:200]!r}.")
    return found[0]


async def _select(lead: Agent, condition: str, *values: object) -> list[Mail]:
    select = f"SELECT data, taken_by NOT NULL FROM mail WHERE lead_id = ? AND {condition}"
    return [
        Mail.model_validate_json(data).model_copy(update={"delivered": bool(taken)})
        for data, taken in await lead.runtime.db.rows(select, lead.id, *values)
    ]


def _recipients(team: Team, sender: str, to: str, kind: MailKind) -> list[str]:
    if to == "*":
        members = team.teammates if kind == "shutdown" else team.record.members
        names = [member.name for member in members if member.present and member.name != sender]
    else:
        names = [USER if to.casefold() == USER else team.named(to).name]
    if not names or names == [sender]:
        raise AgentlsError("invalid_params", "to: that names nobody but the sender.")
    if kind == "shutdown" and (sender not in (USER, LEAD) or names[0] in (USER, LEAD)):
        raise AgentlsError("denied", "A shutdown goes from the lead or the user to a teammate.")
    return names


def _check_text(text: str, *, may_be_empty: bool) -> None:
    if len(text) > MAX_CHARS:
        raise AgentlsError("too_large", f"text: mail has at most {MAX_CHARS:,} characters.")
    if not (may_be_empty or text.strip()):
        raise AgentlsError("invalid_params", "text: the message is empty.")


def _new(sender: str, to: str, text: str, kind: MailKind) -> Mail:
    return Mail(
        mail_id=new_id("mail"),
        sender=sender,
        to=to,
        kind=kind,
        text=text,
        delivered=to == USER,
        sent_at=time.time(),
    )


def _store(team: Team, mail: Mail, turn_id: str | None, *, wakes: bool) -> Mail:
    team.parts.append(MailSent(turn_id=team.turn_id, mail=mail))
    team.execute(
        "INSERT INTO mail VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        *(mail.mail_id, team.lead.id, mail.to, mail.kind, mail.reply_to, wakes, turn_id),
        *("" if mail.delivered else None, encode(mail.to_json())),
    )
    return mail
