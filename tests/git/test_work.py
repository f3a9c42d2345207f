"""Everyday git in the sandbox, as the user finds it afterwards."""

import shutil

import pytest

from tests.git.conftest import Git
from tests.support.judged_calls import MARKER, Agent
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")
DIVERGE = """git switch -qc topic; echo topic > a.txt; git commit -qam topic; echo c > c; git add c
git commit -qm more; git switch -q main; echo main > a.txt; git commit -qam main"""


async def ok(agent, line):
    call = await agent.run(f"set -e; {line}")
    assert call.status == "ok" and "not applied" not in call.output, call.output
    return call.output


async def agent_in(user, model, folder):
    return await Agent.create(await user.editor(folder), model)


async def test_add_commit_switch_branch_stash_and_merge(agent, git, ws):
    write(ws, {".git/hooks/commit-msg": '#!/bin/sh\necho "Checked: yes" >> "$1"\n'})
    (ws / ".git/hooks/commit-msg").chmod(0o755)
    await ok(agent, "git switch -qc fix; echo two > a.txt; echo n > 'né w'; git add -A")
    assert git.status() == 'M  a.txt\nA  "n\\303\\251 w"'
    await ok(agent, "git commit -qm second; git tag -a v1 -m v1; echo three > a.txt; git stash")
    assert git("git log -1 --format=%B") == "second\nChecked: yes"
    assert git.status() == "" and "WIP on fix" in git("git stash list")
    assert "agentls: commit: second" in git("git reflog fix")
    await ok(agent, "git switch -; git merge -q --no-ff fix; git branch -m fix fix/done")
    await ok(agent, "git stash pop; touch later; git add -N later")
    assert git("git branch --format='%(HEAD)%(refname:short)'") == " fix/done\n*main"
    assert git.status() == " M a.txt\n A later" and git("git stash list") == ""
    assert git("git describe").startswith("v1-") and not git("git fsck --no-dangling 2>&1")


@pytest.mark.parametrize("by", ["agent", "user"])
async def test_a_rebase_that_stops_goes_on_inside_or_outside(agent, git, ws, by):
    git(DIVERGE)
    assert "CONFLICT" in (await agent.run("git rebase -x 'touch ran' main topic")).output
    assert git.status() == "UU a.txt"
    finish = (
        "echo both > a.txt; git add a.txt; GIT_EDITOR=${GIT_EDITOR:-true} git rebase --continue"
    )
    await ok(agent, finish) if by == "agent" else git(finish)
    assert git.subjects() == ["more", "topic", "main", "first"]
    assert git("git branch --show-current") == "topic" and not (ws / ".git/rebase-merge").exists()
    assert (ws / "ran").exists() == (by == "agent")


async def test_a_merge_or_a_cherry_pick_that_stops_goes_on(agent, git):
    git(DIVERGE)
    await agent.run("git cherry-pick main..topic")
    await ok(agent, "git cherry-pick --abort")
    await agent.run("git merge topic")
    await ok(agent, "echo both > a.txt; git commit -qa --no-edit")
    assert len(git("git log -1 --format=%p").split()) == 2 and git.status() == ""


async def test_a_linked_worktree_a_subfolder_and_a_submodule(git, ws, user, model):
    git("git worktree add -q ../linked; git clone -q . ../lib")
    git("git -c protocol.file.allow=always submodule -q add ../lib; git commit -qm lib")
    linked = await agent_in(user, model, ws.parent / "linked")
    await ok(linked, "echo x > a.txt; git commit -qam linked; git switch -qc side")
    await linked.run("git update-ref refs/heads/main HEAD")
    assert git.subjects("side") == ["linked", "first"] and git.subjects() == ["lib", "first"]
    assert Git(ws.parent / "linked", user.env)("git status -sb") == "## side"

    await ok(await agent_in(user, model, ws / "src"), "echo x > b.txt; git commit -qam below")
    await ok(await agent_in(user, model, ws / "lib"), "git commit -q --allow-empty -m within")
    line = "cd lib; echo x > a.txt; git commit -qam inner; cd ..; git commit -qam outer"
    await ok(await agent_in(user, model, ws), line)
    assert git.subjects()[:2] == ["outer", "below"] and git.status() == ""
    assert git("git -C lib log --format=%s").split() == ["inner", "within", "first"]


async def test_in_a_subfolder_the_rest_of_the_work_tree_stays_the_users(git, ws, user, model):
    git("git switch -qc topic; echo t | tee a.txt src/b.txt; git commit -qam t; git switch -q main")
    git("echo mine > a.txt")
    agent = await agent_in(user, model, ws / "src")
    await ok(agent, "echo x > b.txt; git stash")
    assert git.status() == " M a.txt" and git("git stash show --name-only") == "src/b.txt"
    git("git restore a.txt")
    assert "could not update a.txt" in (await agent.run("git switch topic")).output


async def test_a_new_branch_follows_its_remote(agent, git):
    git("git remote add origin ../none; git update-ref refs/remotes/origin/work HEAD")
    said = await ok(agent, "git switch -q work; git branch -m work mine; git branch -qd main")
    assert said == "(no output)" and git("git status -sb") == "## mine...origin/work"


async def test_a_secret_file_is_neither_modified_nor_committed_empty(agent, git, ws):
    write(ws, {".env": f"KEY={MARKER}\n"})
    git("git add .env; git commit -qm secret")
    write(ws, {"src/.env.local": MARKER})
    assert "env" not in (await ok(agent, "git status --short; git diff")).partition("[")[0]
    await ok(agent, "echo x > a.txt; git stash -u; git stash pop; git add -A; git commit -qam all")
    assert git("git show --format= --name-only") == "a.txt"
    forced = await agent.run("git add -f src/.env.local; git commit -qm forced")
    assert "without its content" in forced.output and git.subjects()[0] == "all"
    await agent.run("git update-index --no-skip-worktree .env; git add -u")
    assert git.status() == "?? src/.env.local" and git("git ls-files -t .env") == "H .env"
    assert MARKER in git("git show HEAD:.env")


async def test_a_commit_in_a_sparse_checkout_takes_only_what_changed(agent, git, ws):
    write(ws, {".env": f"KEY={MARKER}\n"})
    git("git add .env; git commit -qm secret; git sparse-checkout set other")
    await ok(agent, "echo x > a.txt; git commit -qam sparse")
    assert git("git show --format= --name-only") == "a.txt" and git.status() == ""


async def test_a_shared_clone_and_the_users_settings_work(git, ws, own_user, model):
    git("git clone -q --shared . ../clone")
    settings = f"""[core]\nexcludesFile = ~/my ignores\n[commit]\ngpgSign = true
[include]\npath = more\n[http]\nextraHeader = Authorization: Bearer {MARKER}\n"""
    more = '[alias]\nsay = "!echo \\"a b\\""\n'
    write(own_user.home, {".gitconfig": settings, "more": more, "my ignores": "*.log\n"})
    agent = await agent_in(own_user, model, ws.parent / "clone")
    line = "touch x.log y; git status -s; git say; git commit -q --allow-empty -m x; git config -l"
    said = await ok(agent, line)
    assert said.startswith("?? y\na b\n") and "extraheader" not in said.lower()


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs git-lfs")
async def test_large_files(agent, git, ws, editor, model):
    git("git lfs install --local; git lfs track '*.bin'; echo old > x.bin; git add .")
    git("git commit -qm large; touch -d tomorrow x.bin")
    reader = await Agent.create(editor, model, "read_only", tools=["run_command"])
    for one in (reader, agent):
        assert await ok(one, "git status -s; git diff; echo clean") == "clean"
    await ok(agent, "rm x.bin; git restore x.bin; echo new >> x.bin; git commit -qam changed")
    assert git("rm x.bin; git restore x.bin; cat x.bin") == "old\nnew"


async def test_an_empty_folder_stays_empty_and_can_become_a_repository(out, user, model):
    agent = await agent_in(user, model, out)
    assert await ok(agent, "ls -A") == "(no output)"
    await ok(agent, "git init -q; git config user.name Me; touch a; git add a; git commit -qm one")
    await ok(agent, "git commit -q --allow-empty -m two; git clone -q . copy")
    assert Git(out, user.env).subjects() == Git(out / "copy", user.env).subjects() == ["two", "one"]
