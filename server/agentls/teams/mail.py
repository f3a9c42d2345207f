"""A team's mail. A turn takes its share as it reads it, and gives it back if it fails."""

import time
from collections.abc import Sequence

from agentls.conversation.history import History
from agentls.conversation.records import new_id
from agentls.teams.records import BOARD, DECISIONS, LEAD, REQUESTS, USER
from agentls.teams.store import TeamStore
from agentls.teams.team import MAX_STREAK, Team
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import MailSent
from agentls_protocol.teams import Mail, MailKind

MAX_CHARS = 20_000
MAX_WAITING = 200
TALKED_OUT = (
    f"The team has sent {MAX_STREAK} messages without completing a task, which is the limit."
)


async def send(
    team: Team, sender: str, to: str, text: str, kind: MailKind, turn_id: str | None = None
) -> list[Mail]:
    """From a member or the user. `to` may be `*`, which makes one for each other member."""
    _check_text(text, may_be_empty=kind == "shutdown")
    if sender != USER and team.talked_out:
        raise AgentlsError("limit", TALKED_OUT)
    names = _recipients(team, sender, to.strip(), kind)
    for name in names:
        if await team.store.count_unread(name) >= MAX_WAITING:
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
    request = await team.store.request(mail_id)
    if request.to != sender:
        raise AgentlsError("denied", f"Only {request.to} can answer {request.mail_id}.")
    if await team.store.reply_to(request.mail_id):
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


async def render_once(mail: Sequence[Mail], store: TeamStore, history: History) -> str:
    """A failed turn's mail wakes its reader again, but is repeated only if it left the history."""
    again = await store.given_back()
    read = [entry.message.text for entry in history.entries if entry.message.role == "user"]
    fresh = [
        one
        for one in mail
        if one.mail_id not in again or not any(render([one]) in text for text in read)
    ]
    reminder = "Your last turn failed. Go on with the mail above." if fresh != list(mail) else ""
    return "\n\n".join(filter(None, [reminder, render(fresh)]))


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
    team.parts.append(team.store.add_mail(mail, turn_id, wakes=wakes))
    return mail
