"""Reviewing and merging what an agent wrote in its draft."""

from agentls.cli.actions import AGENT, Actions, arg
from agentls.cli.inputs import numbers
from agentls.cli.session import Session
from agentls.cli.terminal.dialogue import Picked
from agentls.cli.terminal.diffs import numbered_hunks
from agentls.cli.terminal.file_changes import changed_lines, problem_lines
from agentls.cli.turn.driver import Driver
from agentls.cli.turn.flags import add_progress_flags
from agentls_client import Agent
from agentls_protocol import methods
from agentls_protocol.changes import DraftDiff, MergeDraftResult, NetChange
from agentls_protocol.errors import AgentlsError

actions = Actions()
UNCHANGED = "The draft changes nothing."
NO_CONFLICT = "The draft has no conflict."
PICK = arg("-p", "--pick", action="store_true", help="choose hunk by hunk at the terminal")


@actions.add(
    "diff",
    "Print what an agent has changed, or its draft would change, as a patch",
    "last --hunks",
    AGENT,
    arg("--hunks", action="store_true", help="show each hunk with its number"),
    arg("--with-kept", action="store_true", help="also what you have kept"),
    arg("--turn", metavar="ID", help="only what this turn did"),
)
async def diff(session: Session) -> None:
    agent = await session.agent()
    if session.args.turn or not (await agent.info()).draft:
        _print_net_change(
            session, await agent.diff(session.args.turn, with_kept=session.args.with_kept)
        )
        return
    draft = await agent.draft_diff()
    if session.args.json or session.args.hunks or not draft.changes:
        session.report(draft, numbered_hunks(draft.changes), UNCHANGED)
    else:
        session.print_exact(draft.diff, diff=True)
    if draft.changes and not session.args.json:
        session.err.show(problem_lines("conflict", draft.conflicts))
        session.err.say((f"revision {draft.revision}", "dim"))


def _print_net_change(session: Session, change: NetChange) -> None:
    if session.args.json or session.args.hunks or not change.changes:
        session.report(change, numbered_hunks(change.changes), "There are no changes to show.")
    else:
        session.print_exact(change.diff, diff=True)
    if not session.args.json:
        session.err.show(problem_lines("author unclear", change.unclear))
        session.err.show(problem_lines("not captured", change.uncaptured))
        if change.changes and not session.args.turn:
            session.err.say((f"revision {change.revision}", "dim"))


@actions.add(
    "merge",
    "Merge a draft into the workspace; exit 1 on a conflict",
    "last --hunks 0,2",
    AGENT,
    arg("--hunks", type=numbers, metavar="N,N", help="only these, as `diff --hunks` counted them"),
    PICK,
    arg("--revision", help="only if the draft is still the one that `diff` named so"),
    arg("--reason", metavar="TEXT", help="a comment for the agent's next turn"),
)
async def merge(session: Session) -> int:
    agent, args = await session.agent(), session.args
    picked, revision = Picked(args.hunks, args.reason), args.revision
    if args.pick:
        shown = await agent.draft_diff()
        picked, revision = await _pick(session, shown) or Picked([]), revision or shown.revision
        if not picked.hunks and not picked.reason:
            session.err.say("Nothing was merged.")
            return 0
    reason = picked.reason or args.reason
    result = await agent.merge_draft(picked.hunks, revision=revision, reason=reason)
    return _report(session, agent, result, UNCHANGED if picked.hunks is None else "")


@actions.add(
    "resolve",
    "Show a draft's conflicts, or resolve them",
    "last --by-agent",
    AGENT,
    PICK,
    arg("--take", choices=("mine", "draft"), help="whose lines stay in the conflicting files"),
    arg("--by-agent", action="store_true", help="have the agent combine both, in its draft"),
    add_progress_flags,
    owns_turns=True,
)
async def resolve(session: Session) -> int:
    agent, args = await session.agent(), session.args
    if sum(map(bool, (args.pick, args.take, args.by_agent))) > 1:
        raise AgentlsError("invalid_params", "Give one of --pick, --take and --by-agent.")
    if args.by_agent:
        return await _by_agent(session, agent)
    shown = await agent.draft_conflicts()
    if not shown.changes or not (args.pick or args.take):
        session.report(shown, numbered_hunks(shown.changes), NO_CONFLICT)
        if shown.changes:
            session.err.say("- is yours, + the draft's. Add --pick, --take or --by-agent.")
        return int(bool(shown.changes))
    picked: Picked | None = Picked([] if args.take == "mine" else None)
    if args.pick:
        session.err.say("- is yours, + the draft's. A hunk that you refuse leaves the draft.")
        picked = await _pick(session, shown)
    if picked is None:
        session.err.say("Nothing was resolved.")
        return 1
    result = await agent.call(
        methods.DRAFT_RESOLVE, revision=shown.revision, hunks=picked.hunks, reason=picked.reason
    )
    return _report(session, agent, result, "Your lines stay.")


@actions.add("discard", "Drop a draft's changes", "last", AGENT)
async def discard(session: Session) -> None:
    session.report(await (await session.agent()).call(methods.DRAFT_DISCARD))


async def _pick(session: Session, shown: DraftDiff) -> Picked | None:
    try:
        return await session.dialogue("--pick").pick_hunks(shown.changes)
    except EOFError:
        return None


async def _by_agent(session: Session, agent: Agent) -> int:
    marked = await agent.mark_conflicts()
    session.err.show(problem_lines("yours to resolve", marked.conflicts))
    if marked.prompt is None:
        session.report(marked, empty="" if marked.conflicts else NO_CONFLICT)
        return int(bool(marked.conflicts))
    await agent.descendants()
    status = await Driver(session, agent).follow(agent.prompt(marked.prompt, team=True))
    return status or int(bool(marked.conflicts))


def _report(session: Session, agent: Agent, result: MergeDraftResult, empty: str) -> int:
    lines = [*changed_lines("merged", result.changed), *problem_lines("conflict", result.conflicts)]
    session.report(result, lines, empty)
    if result.conflicts and not session.args.json:
        session.err.say((f"  agentls agents resolve {agent.id}", "dim"))
    return int(bool(result.conflicts))
