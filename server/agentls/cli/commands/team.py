"""`agentls team`."""

from argparse import ArgumentParser, BooleanOptionalAction
from typing import get_args

from agentls.cli.actions import Actions, add_actions, arg
from agentls.cli.actions import run_action as run
from agentls.cli.inputs import message, names, words
from agentls.cli.session import Session
from agentls.cli.terminal.agent_tree import HEAD, NUMBERS, agent_rows
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import ago, lines_of, one_line
from agentls.cli.terminal.transcript import status_span
from agentls.cli.turn.flags import choice
from agentls_client import Agent
from agentls_client.team import RequestKind
from agentls_protocol import methods
from agentls_protocol.agents import Agents
from agentls_protocol.teams import Mail, Mails, TaskStatus

__all__ = ["configure", "run"]

actions = Actions()
MEMBER = arg("--agent", default="last", help="any member of the team (last)")
AFTER = arg("--after", metavar="TASKS", type=names, help="the tasks that must be completed first")


def configure(parser: ArgumentParser) -> None:
    parser.description = "Show and direct a team. `agentls agents` steers or cancels one member."
    parser.epilog = """\
examples:
  agentls team
  agentls team board
  agentls team send tester "Start with the parser\""""
    add_actions(parser, actions)


@actions.add("tree", "Show each member's status, current step and cost", "--agent last", MEMBER)
async def tree(session: Session) -> None:
    lead = await _lead(session)
    family = [await lead.info(), *await lead.descendants()]
    session.report_table(Agents(agents=family), HEAD, agent_rows(family), "", NUMBERS)


@actions.add(
    "spawn",
    "Add a teammate, and print its id",
    "tester code --auto-claim",
    arg("name", metavar="NAME"),
    arg("profile", metavar="PROFILE", type=words),
    arg("prompt", metavar="PROMPT", nargs="?", type=words),
    arg("--auto-claim", action="store_true", help="it claims ready tasks by itself"),
    arg("--retire-when-idle", action="store_true", help="it leaves once it has nothing to do"),
    arg("--draft", action="store_true", help="it works on a private view"),
    MEMBER,
)
async def spawn(session: Session) -> None:
    given = ("name", "profile", "prompt", "auto_claim", "retire_when_idle", "draft")
    fields = {name: getattr(session.args, name) for name in given}
    created = await (await _lead(session)).call(methods.TEAM_SPAWN, **fields)
    session.report(created, [[created.agent_id]])


@actions.add("board", "List the tasks", "--json", MEMBER)
async def board(session: Session) -> None:
    found = await (await session.agent()).call(methods.TASK_LIST)
    rows: list[Line] = [
        [
            (task.task_id, "cyan"),
            ("blocked", "yellow") if task.blocked else status_span(task.status),
            task.owner or "-",
            (one_line(", ".join(task.depends_on), 30) or "-", "dim"),
            one_line(task.title),
        ]
        for task in found.tasks
    ]
    head = ("TASK", "STATUS", "OWNER", "AFTER", "TITLE")
    session.report_table(found, head, rows, "The board is empty.")


@actions.add(
    "add",
    "Put a task on the board, and print its id",
    "'Test the parser' --after 1,2",
    arg("title", metavar="TITLE", type=words),
    arg("--description", metavar="TEXT", type=words, default=""),
    arg("--id", help="the new task's id"),
    AFTER,
    MEMBER,
)
async def add(session: Session) -> None:
    args = session.args
    task = await (await session.agent()).team.create_task(
        args.title, args.description, depends_on=args.after or (), task_id=args.id
    )
    session.report(task, [[task.task_id]])


@actions.add(
    "update",
    "Change a task",
    "3 --status cancelled",
    arg("task", metavar="TASK"),
    arg("--status", type=choice, choices=get_args(TaskStatus)),
    arg("--owner", metavar="NAME", type=words),
    AFTER,
    MEMBER,
)
async def update(session: Session) -> None:
    args = session.args
    team = (await session.agent()).team
    session.report(
        await team.update_task(
            args.task, status=args.status, owner=args.owner, depends_on=args.after
        )
    )


@actions.add("mail", "Print the team's latest mail", "--json", MEMBER)
async def mail(session: Session) -> None:
    found = await (await session.agent()).call(methods.MAIL_LIST)
    session.report(found, [line for each in found.mail for line in _mail_lines(each)], "No mail.")


@actions.add(
    "send",
    "Send mail, which wakes an idle member",
    "tester 'Are you done?' --wait",
    arg("to", metavar="TO", type=words, help="a member's name, `lead`, or `*` for all"),
    arg("text", metavar="TEXT", help="`-` reads it from stdin"),
    arg("--kind", type=choice, choices=["message", *get_args(RequestKind)]),
    arg("--wait", action="store_true", help="send it as a request, and print the reply"),
    arg("--timeout", type=float, metavar="S", help="with --wait, fail after this many seconds"),
    MEMBER,
)
async def send(session: Session) -> None:
    args, team = session.args, (await session.agent()).team
    text = message(args.text)
    sent = await team.send(args.to, text, args.kind or ("request" if args.wait else "message"))
    if not args.wait:
        return session.report(Mails(mail=sent), [[each.mail_id] for each in sent])
    replies = [await team.wait_reply(each.mail_id, timeout=args.timeout) for each in sent]
    lines = [line for reply in replies for line in _mail_lines(reply)]
    return session.report(Mails(mail=replies), lines)


@actions.add(
    "reply",
    "Answer a request that is addressed to you",
    "MAIL 'Go ahead' --approve",
    arg("mail", metavar="MAIL"),
    arg("text", metavar="TEXT", nargs="?", type=words, default=""),
    arg("--approve", action=BooleanOptionalAction, help="for a plan or a shutdown"),
    MEMBER,
)
async def reply(session: Session) -> None:
    args, team = session.args, (await session.agent()).team
    session.report(await team.reply(args.mail, args.text, approve=args.approve))


async def _lead(session: Session) -> Agent:
    agent = await session.agent()
    while parent_id := (await agent.info()).parent_id:
        agent = session.client.agent(parent_id)
    return agent


def _mail_lines(mail: Mail) -> list[Line]:
    facts = [mail.mail_id, mail.kind.replace("_", " "), ago(mail.sent_at)]
    if mail.approved is not None:
        facts.append("approved" if mail.approved else "refused")
    if not mail.delivered and mail.to != "user":
        facts.append("not yet delivered")
    head: Line = [(f"{mail.sender} → {mail.to}", "bold"), (f"  {' · '.join(facts)}", "dim")]
    return [head, *(["  " + line] for line in lines_of(mail.text))]
