"""Undo takes a turn's commits back, unless somebody has built on them."""

import pytest

from tests.git.test_work import DIVERGE, agent_in, ok

pytestmark = pytest.mark.usefixtures("sandbox")
STATE = "git status -sb; git branch -v; git stash list; cat a.txt; ls -d .git/rebase-* || true"


async def undo(agent, **params):
    return await agent.editor.call("agent/undo", agentId=agent.id, **params)


async def test_what_a_turn_did_in_git_is_undone_and_redone(agent, git):
    git(f"{DIVERGE}; echo staged > s; git add s; git commit -qm s; echo mine >> s; git add s")
    lines = [
        "git commit -qm only",
        "git switch -qc fix; echo x >> a.txt; git commit -qam fix; echo y > a.txt; git stash",
        "git branch -D main; git rebase topic || true",
    ]
    states = []
    for line in lines:
        states.append(git(STATE))
        await ok(agent, line)
    last = git(STATE)
    preview = await undo(agent, preview=True)
    assert git(STATE) == last and "taken back" in preview["summary"]
    for state in reversed(states):
        await undo(agent)
        assert git(STATE) == state
    for _ in lines:
        await agent.editor.call("agent/redo", agentId=agent.id)
    assert git(STATE) == last


@pytest.mark.parametrize("building", ["git commit -q --allow-empty -m mine", "git branch mine"])
async def test_commits_that_the_user_has_built_on_stay(agent, git, building):
    await ok(agent, "echo two > a.txt; git commit -qam second")
    git(building)
    before = git.subjects()
    assert "left as it is" in (await undo(agent))["summary"]
    assert git.subjects() == before and git.status() == " M a.txt"


async def test_a_first_commit_is_undone(git, out, user, model):
    git("git init -q -b main ../out")
    agent = await agent_in(user, model, out)
    await ok(agent, "touch a; git add a; git commit -qm one")
    await undo(agent)
    assert git("git -C ../out status -sb") == "## No commits yet on main"
