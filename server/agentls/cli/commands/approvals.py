"""`agentls approvals`."""

from argparse import ArgumentParser

from agentls.cli.actions import Actions, add_actions, arg
from agentls.cli.actions import run_action as run
from agentls.cli.inputs import message, numbers, parse_object, read_text, words
from agentls.cli.session import Session, abbreviates
from agentls.cli.terminal.dialogue import describe
from agentls.cli.terminal.diffs import numbered_hunks
from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import one_line
from agentls.cli.waiting import review_pending
from agentls_protocol import methods
from agentls_protocol.approvals import Approval, Approvals
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Empty

__all__ = ["configure", "run"]

actions = Actions()
APPROVAL = arg("approval", metavar="ID", help="the approval's id, or the start of it")
REASON = arg("--reason", metavar="TEXT", type=words, help="a comment that reaches the model")
ONLY = arg("--agent", help="only this agent's and its descendants'")
NOTHING = "Nothing waits for an answer."


def configure(parser: ArgumentParser) -> None:
    parser.epilog = """\
examples:
  agentls approvals
  agentls approvals review
  agentls approvals deny ID --reason "Use the existing helper\""""
    add_actions(parser, actions)


@actions.add("list", "List the approvals, questions and deferred calls", "--agent last", ONLY)
async def list_pending(session: Session) -> None:
    pending = await _pending(session, session.args.agent)
    rows: list[Line] = [
        [(a.approval_id, "cyan"), one_line(a.agent_name, 24), a.kind, one_line(a.title)]
        for a in pending
    ]
    session.report_table(
        Approvals(approvals=pending), ("ID", "AGENT", "KIND", "WHAT"), rows, NOTHING
    )


@actions.add(
    "show",
    "Print one with its diff or command",
    "ID --hunks",
    APPROVAL,
    arg("--hunks", action="store_true", help="show each hunk with its number, for `allow`"),
)
async def show(session: Session) -> None:
    approval = await _named(session)
    lines = describe(approval, named=True)
    if session.args.hunks and approval.changes:
        lines = [lines[0], *numbered_hunks(approval.changes)]
    session.report(approval, lines)


@actions.add("review", "Go through them at the terminal, hunk by hunk if you like", "", ONLY)
async def review(session: Session) -> None:
    dialogue = session.dialogue("review")
    agent_id = (await session.agent()).id if session.args.agent else None
    if not await review_pending(session, dialogue, agent_id):
        session.err.say(NOTHING)


@actions.add(
    "allow",
    "Let a call run, or accept a plan",
    "ID --hunks 0,2",
    APPROVAL,
    arg("--hunks", type=numbers, metavar="N,N", help="only these, as `show --hunks` counts them"),
    arg("--remember", choices=["agent", "workspace"], help="also allow later calls like it"),
    arg("--mode", type=str.lower, choices=["ask", "auto"], help="and go on in this mode"),
    arg("--plan", metavar="FILE", help="follow FILE's text in place of the agent's plan"),
    arg("--args", metavar="JSON", type=words, help="run it with these arguments instead"),
    arg(
        "--amend",
        nargs=2,
        metavar=("PATH", "FILE"),
        action="append",
        help="use FILE's text in place of what the agent wrote for PATH; repeatable",
    ),
    REASON,
)
async def allow(session: Session) -> None:
    args, approval = session.args, await _named(session)
    if approval.kind not in ("approval", "plan"):
        raise AgentlsError("invalid_params", "This wants text: agentls approvals answer ID TEXT")
    arguments = None if args.args is None else parse_object(args.args, "--args")
    if args.plan is not None:
        if approval.kind != "plan":
            raise AgentlsError("invalid_params", "This is no plan. Leave out --plan.")
        arguments = {"plan": read_text(args.plan)}
    amended = {path: read_text(file).replace("\r\n", "\n") for path, file in args.amend or ()}
    done = await session.call(
        methods.APPROVAL_RESPOND,
        approval_id=approval.approval_id,
        decision="allow",
        hunks=args.hunks,
        remember=args.remember,
        args=arguments,
        mode=args.mode,
        amended=amended or None,
        reason=args.reason,
    )
    session.report(done, [[("Allowed: ", "green"), one_line(approval.title)]])


@actions.add(
    "deny", "Refuse a call or a question", "ID --reason 'Not in vendor/'", APPROVAL, REASON
)
async def deny(session: Session) -> None:
    approval, reason = await _named(session), session.args.reason
    if approval.kind == "deferred":
        done = await _give_result(session, approval, reason or "Refused.", is_error=True)
    else:
        fields = {"approval_id": approval.approval_id, "decision": "deny", "reason": reason}
        done = await session.call(methods.APPROVAL_RESPOND, **fields)
    session.report(done, [[("Denied: ", "red"), one_line(approval.title)]])


@actions.add(
    "answer",
    "Answer a question, or give a deferred call its result",
    "ID 'Use SQLite'",
    APPROVAL,
    arg("text", metavar="TEXT", help="`-` reads it from stdin"),
)
async def answer(session: Session) -> None:
    approval, text = await _named(session), message(session.args.text)
    if approval.kind in ("approval", "plan"):
        raise AgentlsError("invalid_params", "This is no question. Use `allow` or `deny`.")
    if approval.kind == "deferred":
        done = await _give_result(session, approval, text, is_error=False)
    else:
        fields = {"approval_id": approval.approval_id, "decision": "allow", "answer": text}
        done = await session.call(methods.APPROVAL_RESPOND, **fields)
    session.report(done, [[("Answered: ", "green"), one_line(approval.title)]])


@actions.add("grants", "List the remembered answers", "")
async def grants(session: Session) -> None:
    found = await session.call(methods.GRANT_LIST)
    rows: list[Line] = [
        [
            (grant.grant_id, "cyan"),
            f"agent {grant.agent_id}" if grant.scope == "agent" else grant.scope,
            grant.tool,
            grant.path or grant.command or grant.host or "anything",
        ]
        for grant in found.grants
    ]
    session.report_table(found, ("GRANT", "FOR", "TOOL", "ALLOWS"), rows, "No grants.")


@actions.add("revoke", "Forget a remembered answer", "GRANT", arg("grant", metavar="GRANT"))
async def revoke(session: Session) -> None:
    session.report(await session.call(methods.GRANT_REVOKE, grant_id=session.args.grant.strip()))


async def _pending(session: Session, agent: str | None = None) -> list[Approval]:
    agent_id = (await session.agent(agent)).id if agent else None
    return [
        approval
        for method in (methods.APPROVAL_LIST, methods.TOOL_LIST_DEFERRED)
        for approval in (await session.call(method, agent_id=agent_id)).approvals
    ]


async def _named(session: Session) -> Approval:
    given = session.args.approval.strip()
    found = [a for a in await _pending(session) if abbreviates(given, a.approval_id)]
    found = [a for a in found if a.approval_id == given] or found
    if len(found) > 1:
        raise AgentlsError("invalid_params", f"`{given}` fits {len(found)} approvals.")
    if not found:
        problem = f"No approval `{given}` waits in this workspace. It may be answered already."
        raise AgentlsError("unknown_approval", problem)
    return found[0]


async def _give_result(session: Session, call: Approval, text: str, *, is_error: bool) -> Empty:
    return await session.call(
        methods.TOOL_RESPOND,
        agent_id=call.agent_id,
        call_id=call.call_id,
        content=text,
        is_error=is_error,
    )
