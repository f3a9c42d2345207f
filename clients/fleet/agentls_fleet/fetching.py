"""Brings what a run has saved to this machine."""

from pathlib import Path
from tempfile import TemporaryDirectory

from agentls_fleet.checkpoint import Checkpoint, Checkpoints
from agentls_fleet.git import Git, GitError
from agentls_fleet.state import JobState, Run
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Wire


class Pulled(Wire):
    branch: str
    commit: str
    switched: bool
    agent_id: str | None = None


async def peek(state: JobState, run: Run) -> Checkpoint | None:
    with TemporaryDirectory() as folder:
        git = Git(Path(folder))
        await git("init", "--quiet", "--bare")
        return await Checkpoints.of(git, state.job_id, state.job, run).load("--depth=1")


async def pull(
    state: JobState, run: Run, folder: Path, branch: str | None
) -> tuple[Pulled, Checkpoint]:
    """Makes a local branch, and switches to it unless the user has uncommitted changes."""
    git, branch = Git(folder), branch or run.branch
    try:
        await git("rev-parse", "--git-dir", as_user=True)
    except GitError:
        raise AgentlsError("unknown_workspace", f"Run this in a clone of {run.url}.") from None
    if not await git.holds("check-ref-format", ref := f"refs/heads/{branch}") or branch[0] == "-":
        raise AgentlsError("invalid_params", f"git does not allow the branch name `{branch}`.")
    if not (saved := await Checkpoints.of(git, state.job_id, state.job, run).load()):
        raise AgentlsError("not_found", f"{run.name} has saved nothing. {run.detail}")
    if not await git.holds("merge-base", "HEAD", saved.base):
        raise AgentlsError("unknown_workspace", f"This is not a clone of {run.url}.")
    commit = await _with_uncommitted(git, saved)
    if await git.holds("rev-parse", "--verify", ref):
        if not await git.contains(commit, ref):
            message = f"Your branch {branch} has commits that the run lacks. Give --branch."
            raise AgentlsError("conflict", message)
        if await git("branch", "--show-current") == branch:
            await git("merge", "--quiet", "--ff-only", commit, as_user=True)
            return Pulled(branch=branch, commit=commit, switched=True), saved
    await git("branch", "--force", "--no-track", branch, commit)
    clean = not await git("status", "--porcelain", as_user=True)
    if clean:
        await git("switch", "--quiet", "--no-overwrite-ignore", branch, as_user=True)
    return Pulled(branch=branch, commit=commit, switched=clean), saved


async def _with_uncommitted(git: Git, saved: Checkpoint) -> str:
    tree, date = (await git("log", "-1", "--format=%T %cI", saved.head)).split()
    if tree == saved.files:
        return saved.head
    # With a fixed date, pulling again gives the same commit.
    stamp = {**await git.identity(), "GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
    return await git.commit(saved.files, [saved.head], "Unfinished work\n", stamp)
