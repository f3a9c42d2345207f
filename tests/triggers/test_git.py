"""Triggers wait for git, and never get in its way."""

import asyncio
import os

from tests.triggers.project import briefing, changed

MAX_READ_AHEAD = 2000


async def test_w3_a_checkout_is_one_run_and_a_stash_with_its_pop_is_none(project):
    for text, branch in (("old\n", "other"), ("new\n", "newer")):
        for number in range(500):
            project.write(f"src/{number % 10}/f{number}.py", text)
        project.commit()
        project.git("branch", branch)
    await project.watch(files=["*.py"], debounce=0)
    project.git("checkout", "-q", "other")
    request = await project.run()
    assert len(changed(request)) == 200 and "and 300 more" in briefing(request)

    project.write("src/0/f0.py", "mine\n")
    await project.run()
    project.git("stash")
    project.git("stash", "pop")
    await project.nothing_ran(2)


async def test_w4_a_rebase_succeeds_and_is_waited_out(project):
    project.write("a.py", "start\n")
    project.commit()
    project.git("branch", "base")
    for number in range(20):
        project.write(f"f{number}.py", "x\n")
        project.commit()
    project.git("checkout", "-q", "base")
    project.write("a.py", "moved\n")
    project.commit()
    project.git("checkout", "-q", "main")
    await project.watch(files=["*.py"], debounce=0)
    await asyncio.to_thread(project.git, "rebase", "--exec", "git status", "base")
    assert changed(await project.run()) == ["modified: a.py"]
    await project.nothing_ran(1)


async def test_w4_watching_writes_nothing_in_git(project):
    def state():
        paths = [project.ws / ".git", *(project.ws / ".git").rglob("*")]
        return {path: path.stat().st_mtime_ns for path in paths}

    project.write("a.py", "1\n")
    project.commit()
    before = state()
    await project.watch(files=["*.py"])
    project.write("a.py", "2\n")
    await project.run()
    assert state() == before


async def test_a_lock_holds_changes_back_until_it_goes_or_is_stale(project):
    await project.watch(files=["*.py"])
    lock = project.ws / ".git/index.lock"
    for name, end in (("a.py", lock.unlink), ("b.py", lambda: os.utime(lock, (0, 0)))):
        lock.touch()
        project.write(name, "x\n")
        await project.fate(name, "until git has finished")
        end()
        assert changed(await project.run()) == [f"created: {name}"]


async def test_git_has_the_earlier_text_of_files_that_were_not_read_ahead(project):
    for name in ("a.py", "same.py"):
        project.write(name, "1\n")
    project.commit()
    project.write("untracked.py", "1\n")
    for name in ("a.py", "same.py", "untracked.py"):
        os.utime(project.ws / name, (0, 0))
    for number in range(MAX_READ_AHEAD):
        project.write(f"more/{number}.py", "x\n")
    await project.watch(files=["*.py"], debounce=0.3)
    for name, text in (("a.py", "2\n"), ("same.py", "1\n"), ("untracked.py", "2\n")):
        project.write(name, text)
    request = await project.run()
    assert sorted(changed(request)) == [
        "modified: a.py",
        "modified: untracked.py (its earlier text is not known)",
    ]
    assert "-1\n+2\n" in briefing(request) and briefing(request).count("+2\n") == 2
