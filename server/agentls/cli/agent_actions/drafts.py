"""Reviewing and merging what an agent wrote in its draft."""

from agentls.cli.actions import AGENT, Actions, arg
from agentls.cli.inputs import numbers
from agentls.cli.session import Session
from agentls.cli.terminal.diffs import numbered_hunks
from agentls.cli.terminal.file_changes import changed_lines, problem_lines
from agentls_protocol import methods
from agentls_protocol.errors import AgentlsError

actions = Actions()
UNCHANGED = "The draft changes nothing."


@actions.add(
    "diff",
    "Print what an agent's draft would change, as a patch",
    "last --hunks",
    AGENT,
    arg("--hunks", action="store_true", help="show each hunk with its number, for `merge`"),
)
async def diff(session: Session) -> None:
    draft = await (await session.agent()).draft_diff()
    if session.args.json or session.args.hunks or not draft.changes:
        session.report(draft, numbered_hunks(draft.changes), UNCHANGED)
    else:
        session.print_exact(draft.diff, diff=True)


@actions.add(
    "merge",
    "Merge a draft into the workspace; exit 1 on a conflict",
    "last --hunks 0,2",
    AGENT,
    arg("--hunks", type=numbers, metavar="N,N", help="only these, as `diff --hunks` counts them"),
    arg("-p", "--pick", action="store_true", help="choose hunk by hunk at the terminal"),
)
async def merge(session: Session) -> int:
    agent, hunks = await session.agent(), session.args.hunks
    if session.args.pick:
        shown = await agent.draft_diff()
        try:
            hunks, _ = await session.dialogue("--pick").pick_hunks(shown.changes)
        except EOFError:
            hunks = []
        if not hunks:
            session.err.say("Nothing was merged.")
            return 0
        if (await agent.draft_diff()).diff != shown.diff:
            raise AgentlsError("conflict", "The draft changed meanwhile, so nothing was merged.")
    result = await agent.merge_draft(hunks)
    lines = [*changed_lines("merged", result.changed), *problem_lines("conflict", result.conflicts)]
    session.report(result, lines, UNCHANGED)
    return int(bool(result.conflicts))


@actions.add("discard", "Drop a draft's changes", "last", AGENT)
async def discard(session: Session) -> None:
    session.report(await (await session.agent()).call(methods.DRAFT_DISCARD))
