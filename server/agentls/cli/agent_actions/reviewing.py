"""Keeping and reverting what an agent has changed."""

import os

from agentls.cli.actions import AGENT, Actions, arg
from agentls.cli.inputs import numbers
from agentls.cli.session import Session
from agentls.cli.terminal.dialogue import Dialogue
from agentls.cli.terminal.diffs import hunk_lines
from agentls.cli.terminal.file_changes import changed_lines, problem_lines
from agentls_client import Agent
from agentls_protocol.changes import FileChange, NetChange, Reviewed
from agentls_protocol.errors import AgentlsError

actions = Actions()
NOTHING_WAITS = "No changes wait for review."
CHOICE = (
    AGENT,
    arg("paths", metavar="PATH", nargs="*", help="whole files or folders"),
    arg("--hunks", type=numbers, metavar="N,N", help="as `diff --hunks` counted them"),
    arg("--all", action="store_true", help="all that waits for review"),
    arg("--revision", help="only if the changes are still those that `diff` named so"),
)
VERBS = {"keep": "kept", "revert": "reverted", "take_back": "taken back"}
KEYS = {
    "k": "keep",
    "r": "revert",
    "s": "skip",
    "f": "keep this file",
    "d": "revert this file",
    "u": "take back",
    "q": "quit",
}


@actions.add("review", "Go through an agent's changes, and keep or revert each hunk", "last", AGENT)
async def review(session: Session) -> int:
    return await review_hunks(session, await session.agent(), session.dialogue("review"))


async def review_hunks(session: Session, agent: Agent, dialogue: Dialogue) -> int:
    skipped, status = 0, 0
    decided: list[tuple[int, int]] = []
    while True:
        shown = await agent.diff()
        if (change := await _change_with(agent, shown, skipped)) is None:
            break
        hunk = next(hunk for hunk in change.hunks if hunk.id == skipped)
        session.err.show(hunk_lines(change, hunk, "Hunk"))
        keys = {key: text for key, text in KEYS.items() if decided or key != "u"}
        try:
            key = await dialogue.choose("This hunk?", keys)
        except EOFError:
            key = "q"
        if key == "q":
            break
        if key == "s":
            skipped += 1
        elif key == "u":
            decision_id, skipped = decided.pop()
            status |= _report(session, await agent.take_back(decision_id))
        else:
            hunks = [each.id for each in change.hunks if each.id >= skipped]
            act = agent.keep if key in "kf" else agent.revert
            result = await act(shown.revision, hunks=hunks if key in "fd" else hunks[:1])
            status |= _report(session, result)
            if result.decision_id is not None:
                decided.append((result.decision_id, skipped))
            skipped += bool(result.conflicts)
    if not shown.changes:
        session.err.say(NOTHING_WAITS)
    return status


@actions.add("keep", "Mark an agent's changes as reviewed", "last src/app.py", *CHOICE)
async def keep(session: Session) -> int:
    agent = await session.agent()
    revision, paths = await _choice(session, agent, with_kept=False)
    return _report(session, await agent.keep(revision, hunks=session.args.hunks, paths=paths))


@actions.add(
    "revert",
    "Take some of an agent's changes out of your files; exit 1 on a conflict",
    "last --hunks 0,2 --revision 3f9c2a71d0be",
    *CHOICE,
    arg("--with-kept", action="store_true", help="also what you have kept"),
)
async def revert(session: Session) -> int:
    agent, args = await session.agent(), session.args
    revision, paths = await _choice(session, agent, with_kept=args.with_kept)
    result = await agent.revert(revision, hunks=args.hunks, paths=paths, with_kept=args.with_kept)
    status = _report(session, result)
    if result.paths and not args.json:
        session.err.say((f"To take that back: agentls agents take-back {agent.id}", "dim"))
    return status


@actions.add(
    "take-back",
    "Take back the last keep or revert",
    "last",
    AGENT,
    arg("--decision", type=int, metavar="ID", help="an earlier one, by its `decisionId`"),
)
async def take_back(session: Session) -> int:
    return _report(session, await (await session.agent()).take_back(session.args.decision))


async def _choice(
    session: Session, agent: Agent, *, with_kept: bool
) -> tuple[str, list[str] | None]:
    args = session.args
    if args.all == bool(args.paths or args.hunks):
        raise AgentlsError("invalid_params", "Name files or --hunks, or else give --all.")
    if args.hunks and not args.revision:
        raise AgentlsError(
            "invalid_params",
            "Hunks are numbered anew after each change, so --hunks needs the --revision that "
            "`agentls agents diff --hunks` printed.",
        )
    revision = args.revision or (await agent.diff(with_kept=with_kept, brief=True)).revision
    return revision, list(map(os.path.abspath, args.paths)) or None


async def _change_with(agent: Agent, shown: NetChange, hunk_id: int) -> FileChange | None:
    for change in shown.changes:
        # One that did not fit in the answer has no hunks.
        for whole in [change] if change.hunks else (await agent.diff(paths=[change.path])).changes:
            if any(hunk.id == hunk_id for hunk in whole.hunks):
                return whole
    return None


def _report(session: Session, result: Reviewed) -> int:
    lines = changed_lines(VERBS[result.action], result.paths)
    session.report(result, lines + problem_lines("conflict", result.conflicts), result.summary)
    return int(bool(result.conflicts))
