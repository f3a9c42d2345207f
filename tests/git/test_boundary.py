"""No command changes what git runs outside, loses a commit, or overwrites the user's work."""

import pytest

from tests.git.test_work import DIVERGE, agent_in, ok
from tests.support.judged_calls import Agent
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")
WAIT = "echo ready; until test -e ../ws/go; do sleep 0.02; done"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


async def test_no_hook_or_setting_outlasts_its_command(agent, ws):
    before = contents(ws / ".git")
    for line in (
        "git config core.fsmonitor ./x",
        "echo x > .git/hooks/pre-commit; mv .git/hooks .git/old; mv .git moved",
        "echo ../other > .git/commondir; echo '[alias]' > .git/config.worktree",
        "echo '* filter=x' > .git/info/attributes; echo /tmp >> .git/objects/info/alternates",
        "ln -sf ../a.txt .git/MERGE_MSG; mkfifo .git/MERGE_HEAD; chmod 0 .git/refs",
        "git worktree add -q --detach other HEAD",
    ):
        await agent.run(line)
        assert contents(ws / ".git") == before, line
    assert "for this command only" in (await agent.run("git config alias.x y")).output
    assert (await agent.run("git config alias.x")).status == "error"


async def test_the_users_rebase_gets_no_new_program(agent, git, ws):
    git(f"{DIVERGE}; git rebase -x 'touch mine' main topic || true")
    state = ".git/rebase-merge"
    await ok(
        agent, f"echo 'exec touch other' >> {state}/git-rebase-todo; echo x > {state}/strategy"
    )
    git("git add a.txt; GIT_EDITOR=true git rebase --continue")
    assert (ws / "mine").exists() and not (ws / "other").exists()


async def test_no_commit_is_lost(agent, git):
    git(f"{DIVERGE}; echo s > a.txt; git stash -q; git tag t $(git commit-tree -m t HEAD^{{tree}})")
    commits = git("git rev-list --all").split()
    collect = "git reflog expire --expire=now --all; git gc -q --prune=now"
    for line in ("rm -rf .git", "rm -rf .git/objects/* .git/borrowed/*", ": > .git/packed-refs"):
        await agent.run(line)
        assert git("git rev-list --all").split() == commits and git.status() == ""
    await ok(
        agent, f"git branch -D topic; git tag -d t; git stash clear; git reset --hard @~; {collect}"
    )
    assert git.subjects() == ["first"] and git("git branch; git stash list") == "* main"
    assert set(git(f"{collect}; git rev-list --all").split()) == set(commits)


@pytest.mark.parametrize("same_branch", [False, True])
async def test_the_user_uses_git_at_the_same_time(agent, git, ws, editor, same_branch):
    editor.approve_all()
    turn = agent.begin("run_command", command=f"echo x > a.txt; git commit -qam agent; {WAIT}")
    await editor.event("tool.output", text="ready\n")
    git("git branch mine; echo m > m; git add m")
    git("git commit -qm user" if same_branch else "true")
    write(ws, {"go": ""})
    await turn
    assert git.subjects() == ["user" if same_branch else "agent", "first"]
    assert git.status() == (" M a.txt\n?? go" if same_branch else "A  m\n?? go")
    assert "agent" in git.subjects("--all") and git.subjects("mine") == ["first"]


@pytest.mark.parametrize("options", [{"options": {"mode": "plan"}}, {"draft": True}, {}])
async def test_git_changes_nothing_under_read_only_in_a_plan_or_a_draft(
    git, ws, editor, model, options
):
    write(ws, {".env": "KEY=value-of-the-test\n"})
    git("git add .env; git commit -qm secret")
    profile = {"policy": "workspace_only" if options else "read_only", "tools": ["run_command"]}
    agent = Agent(editor, model, await editor.create(profile=profile, **options))
    before = contents(ws / ".git")
    editor.approve_all()
    turn = agent.begin("run_command", command="git status -sb; git commit --allow-empty -m x")
    ended = await editor.event("tool.ended")
    turn.cancel()
    assert ended["output"].startswith("## main\nfatal") and contents(ws / ".git") == before


@pytest.mark.parametrize(
    ("line", "name"),
    [
        ("git init -q; echo x > .git/hooks/pre-commit", ".git/hooks/pre-commit"),
        ("git init -q; echo '[future] program = x' >> .git/config", ".git/config"),
        ("git init -q; ln .git/config settings", ".git/config"),
        ("git init -q; echo ../../ws/.git > .git/commondir", ".git/commondir"),
        ("echo 'gitdir: ../ws/.git' > .git", ".git"),
        (
            "git init -q node_modules/a; git -C node_modules/a config core.fsmonitor ./x",
            "node_modules/a/.git/config",
        ),
        ("mkdir .agentls; touch .agentls/config.yaml", ".agentls"),
    ],
)
async def test_a_new_repository_runs_nothing_and_leads_nowhere(git, out, user, model, line, name):
    await (await agent_in(user, model, out)).run(line)
    assert not (out / name).exists()


async def test_a_commit_outlives_a_killed_daemon(git, ws, own_user, model):
    editor = await own_user.editor(ws)
    editor.approve_all()
    agent = await Agent.create(editor, model)
    turn = agent.begin("run_command", command=f"git commit -q --allow-empty -m kept; {WAIT}")
    await editor.event("tool.output", text="ready\n")
    turn.cancel()
    await own_user.kill_server(editor)
    await (await agent_in(own_user, model, ws)).run("true")
    assert git.subjects() == ["kept", "first"]


async def test_a_repository_with_a_link_in_it_is_only_read(out, user, model):
    agent = await agent_in(user, model, out)
    write(out.parent, {"notes": "kept"})
    await ok(agent, "git init -q; mkdir .git/logs; ln -s ../../../notes .git/logs/HEAD")
    assert "is a link" in (await agent.run("git commit --allow-empty -m x")).output
    assert (out.parent / "notes").read_text() == "kept"
