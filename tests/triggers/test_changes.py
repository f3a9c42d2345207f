"""Which changes to files start a run, and what that run is told."""

import os
import shutil
from pathlib import Path

import pytest

from tests.support.model_server import Held, HttpError, ToolCalls
from tests.triggers.project import briefing, changed

NO_INOTIFY = """\
import errno, inotify_simple
def refuse(*args, **options):
    raise OSError(errno.{0}, "injected")
inotify_simple.INotify.{1} = refuse
"""
OTHER_SYSTEM = "import agentls.workspace.watch.watcher as watcher\nwatcher.HAS_INOTIFY = False\n"


async def test_each_run_gets_the_diff_since_the_last(project):
    project.write("src/é b.py", "\ufeffone\r\ntwo\r\n")
    editor = await project.watch(files=["src/**/*.py"])
    project.write("src/é b.py", "\ufeffone\r\n2\r\n")
    first = await project.run()
    assert changed(first) == ["modified: src/é b.py"]
    assert " one\n-two\n+2\n" in briefing(first)

    project.write("src/é b.py", "1\n2\n")
    second = await project.run()
    assert "-one\n+1\n 2\n" in briefing(second) and "two" not in second.text
    started = [await editor.event("turn.started", trigger="watch/1") for _ in range(2)]
    assert started[0]["agentId"] != started[1]["agentId"]


@pytest.mark.parametrize("told", [False, True])
@pytest.mark.parametrize("git", [False, True])
async def test_a_save_counts_from_the_reply_to_initialize(project, git, told):
    project.write("src/a.py", "one\n")
    project.write("src/untouched.py", "x\n")
    project.profile(files=["*.py"])
    project.commit() if git else shutil.rmtree(project.ws / ".git")
    await project.user.trust(project.ws)
    editor = project.editor = await project.user.editor(project.ws, initialize=False)
    editor.server = await editor.call("initialize", rootUri=project.ws.as_uri(), capabilities={})
    project.write("src/a.py", "two\n")
    project.write("new.py", "x\n")
    await editor.notify("initialized")
    if told:
        await editor.open("src/a.py")
        await editor.save("src/a.py")
    request = await project.run()
    remark = "" if git else " (its earlier text is not known)"
    assert changed(request) == ["created: new.py", f"modified: src/a.py{remark}"]
    assert "+two\n" in briefing(request)


async def test_what_changed_before_it_was_trusted_starts_nothing(project):
    project.profile(files=["*.py"])
    project.editor = await project.user.editor(project.ws)
    project.write("a.py", "x\n")
    await project.trust()
    await project.nothing_ran(0)


async def test_changes_merge_until_they_pause(project):
    project.write("kept.py", "same\n")
    project.write("old.py", "old\n")
    await project.watch(files=["*.py"], debounce="1h")
    for step in ("a", "b", "c"):
        project.write("new.py", f"{step}\n")
        project.write("kept.py", f"{step}\n")
        project.write("passing.py", f"{step}\n")
        await project.fate("new.py", "Queued")
    project.write("kept.py", "same\n")
    (project.ws / "passing.py").unlink()
    (project.ws / "old.py").unlink()
    await project.editor.call("trigger/fire", triggerId="watch/1")
    request = await project.run()
    assert sorted(changed(request)) == ["created: new.py", "deleted: old.py"]
    assert "+c\n" in briefing(request) and "-old\n" in briefing(request)


async def test_what_leaves_the_content_as_it_was_is_dropped(project):
    for name in "abc":
        project.write(f"{name}.py", "same\n")
    await project.watch(files=["*.py"])
    project.write("a.py", "same\n")
    project.write("b.py", "\ufeffsame\r\n")
    (project.ws / "c.py").chmod(0o755)
    await project.fate("a.py", "as it was")
    await project.nothing_ran(0)


async def test_w2_an_atomic_save_is_one_change_of_the_real_path(project):
    project.write("a.txt", "0\n")
    await project.watch(files=["**"], exclude=[".agentls/"], debounce=0.3)
    for number in (1, 2, 3):
        project.write("a.txt.tmp123", f"{number}\n")
        project.write(".a.txt.swp", f"{number}\n")
        os.replace(project.ws / "a.txt.tmp123", project.ws / "a.txt")
        assert changed(await project.run()) == ["modified: a.txt"]
    await project.nothing_ran(3)


async def test_exclusions_kinds_and_ignore_rules(project):
    project.write(".gitignore", "build/\n*.gen.py\n")
    project.write("old.py", "x\n")
    await project.watch(files=["*.py"], exclude=["tests/"], changes=["created"])
    reasons = {
        "a.txt": "does not match *.py",
        "tests/a.py": "excluded by tests/",
        "build/a.py": "ignored",
        "a.gen.py": "ignored",
        "env/lib/a.py": "virtual environment",
        "../outside.py": "outside",
    }
    (project.ws / "env/lib").mkdir(parents=True)
    await project.triggers()
    project.write("env/pyvenv.cfg", "")
    await project.triggers()
    for name, reason in reasons.items():
        project.write(name, "x\n")
        explained = await project.explain(name)
        assert not explained["fires"] and reason in explained["reason"]
    project.write("old.py", "y\n")
    await project.fate("old.py", "modified, which `changes` leaves out")
    await project.nothing_ran(0)


@pytest.mark.parametrize("early", [False, True])
async def test_a_conda_environment_is_not_watched(project, early):
    (project.ws / ("env/conda-meta" if early else "env")).mkdir(parents=True)
    await project.watch(files=["*.py"])
    (project.ws / "env/conda-meta").mkdir(exist_ok=True)
    assert "virtual environment" in (await project.explain("env/lib/a.py"))["reason"]
    project.write("env/lib/a.py", "x\n")
    await project.nothing_ran(0)


@pytest.mark.parametrize("polls", [False, True])
async def test_new_ignore_rules_apply_and_start_nothing(project, tmp_path, polls):
    project.write(".gitignore", "one/\nlone.py\n")
    project.write("lone.py", "1\n")
    project.write("one/a.py", "1\n")
    project.write("two/a.py", "1\n")
    await standalone_with(project, tmp_path, NO_INOTIFY.format("EMFILE", "__init__") * polls)
    project.write(".gitignore", "two/\n")
    await project.nothing_ran(0)
    project.write("two/a.py", "2\n")
    project.write("one/a.py", "2\n")
    request = await project.run()
    assert changed(request) == ["modified: one/a.py"] and "-1\n+2\n" in briefing(request)


async def test_folders_that_come_move_and_go(project, tmp_path):
    await project.watch(files=["*.py"], debounce=0.3)
    project.write("a/b/c/x.py", "x\n")
    assert changed(await project.run()) == ["created: a/b/c/x.py"]
    (project.ws / "a").rename(project.ws / "z")
    assert changed(await project.run()) == ["deleted: a/b/c/x.py", "created: z/b/c/x.py"]
    project.write("z/b/c/x.py", "y\n")
    assert changed(await project.run()) == ["modified: z/b/c/x.py"]
    shutil.rmtree(project.ws / "z")
    assert changed(await project.run()) == ["deleted: z/b/c/x.py"]

    (tmp_path / "elsewhere").mkdir()
    (project.ws / "link").symlink_to(tmp_path / "elsewhere")
    (project.ws / "link.py").symlink_to(tmp_path / "elsewhere/x.py")
    os.mkfifo(project.ws / "pipe.py")
    project.write("link/x.py", "x\n")
    await project.nothing_ran(4)


async def test_odd_files_are_named_without_a_diff(project):
    await project.watch(files=["*.dat"], debounce="1h")
    project.write("binary.dat", b"\0\1")
    project.write("huge.dat", "x" * 9_000_000)
    project.write("long.dat", "line\n" * 50_000)
    project.write(os.fsdecode(b"\xff.dat"), b"caf\xe9\n")
    await project.editor.call("trigger/fire", triggerId="watch/1")
    request = await project.run()
    assert sorted(changed(request)) == [
        "created: ?.dat",
        "created: binary.dat (binary or too large to show)",
        "created: huge.dat (binary or too large to show)",
        "created: long.dat (no room for its diff)",
    ]


async def test_secret_and_hidden_content_never_reaches_the_model(project):
    rules = [{"deny": "view_file", "path": "hidden/**"}, {"ask": "view_file", "path": "asked/**"}]
    project.write(".env", "KEY=marker-old\n")
    await project.watch({"policy": "read_only", "rules": rules}, files=["**"], debounce="1h")
    for name in (".env", "hidden/a", "asked/a"):
        project.write(name, "KEY=marker-new\n")
    project.write("open", "plain\n")
    await project.editor.call("trigger/fire", triggerId="watch/1", paths=["hidden/a"])
    request = await project.run()
    assert "marker" not in request.text and "hidden/a" not in request.text
    assert sorted(changed(request)) == [
        "created: asked/a (its content is withheld)",
        "created: open",
        "modified: .env (its content is withheld)",
    ]


async def test_contains_picks_the_files_that_hold_the_pattern(project):
    await project.watch(contains="AI!$")
    project.write("plain.py", "x = 1\n")
    project.write(".env", "# AI!\n")
    await project.fate("plain.py", "does not hold AI!$")
    await project.fate(".env", "secret")
    project.write("a.c", "int x;\r\n// add y AI!\r\n")
    request = await project.run()
    assert changed(request) == ["created: a.c"]
    assert briefing(request).endswith("a.c:2: // add y AI!")


async def test_a_pattern_that_never_ends_is_stopped(project):
    await project.watch(files=["*.py"], contains="^(a|aa)+$")
    project.write("a.py", "a" * 200 + "b\n")
    await project.fate("a.py", "Simplify the pattern")
    await project.nothing_ran(0, text="aa\n")


async def test_w5_changes_queue_while_the_agent_is_busy(project, model):
    await project.watch(files=["*.py"])
    model.add(held := Held())
    project.write("first.py", "1\n")
    await model.request(1)
    for number in range(3):
        project.write("second.py", f"{number}\n")
        await project.fate("second.py", "Queued")
    assert "still at work" in (await project.explain("second.py"))["reason"]
    assert (await project.editor.error("trigger/fire", triggerId="watch/1")).kind == "agent_busy"
    held.release()
    await project.ended()
    assert changed(await project.run()) == ["created: second.py"]
    await project.nothing_ran(2)


async def test_a_failed_run_loses_no_change_and_is_not_repeated(project, model):
    await project.watch(files=["*.py"])
    model.add(HttpError(401))
    project.write("a.py", "1\n")
    await project.ended("failed")
    await project.fate("a.py", "Kept for the next run")
    project.write("b.py", "1\n")
    assert changed(await project.run()) == ["created: b.py", "created: a.py"]


async def test_a_continuing_agent_remembers_until_it_is_deleted(project, model):
    editor = await project.watch(files=["*.py"], agent="continue")
    for name in "ab":
        project.write(f"{name}.py", "x\n")
        ended = await project.ended()
    assert len(model.requests[1].prompts) == 2
    await editor.call("agent/delete", agentId=ended["agentId"])
    project.write("c.py", "x\n")
    assert len((await project.run()).prompts) == 1


async def test_w7_ignored_folders_are_not_watched(project):
    shutil.rmtree(project.ws / ".git")
    for number in range(5000):
        (project.ws / f"node_modules/{number}").mkdir(parents=True)
    editor = await project.watch(files=["*.js"])
    pid = (await editor.call("daemon/status"))["pid"]
    inodes = set()
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        lines = info.read_text().splitlines() if info.exists() else []
        inodes |= {int(line.split()[2][4:], 16) for line in lines if line.startswith("inotify")}
    assert project.ws.stat().st_ino in inodes
    assert inodes.isdisjoint(p.stat().st_ino for p in (project.ws / "node_modules").iterdir())
    project.write("node_modules/7/index.js", "x\n")
    await project.nothing_ran(0, "marker{}.js")


async def standalone_with(project, tmp_path, patch):
    (tmp_path / "sitecustomize.py").write_text(patch)
    project.write("a.py", "0\n")
    project.profile(files=["*.py"])
    return await project.attach(standalone=True, env={"PYTHONPATH": str(tmp_path)})


@pytest.mark.parametrize("fault", [("EMFILE", "__init__"), ("ENOSPC", "add_watch")])
async def test_w6_without_inotify_it_polls_and_hears_the_editor(project, tmp_path, fault):
    editor = await standalone_with(project, tmp_path, NO_INOTIFY.format(*fault))
    await editor.open("a.py")
    await editor.type("a.py", "1\n")
    await editor.save("a.py")
    assert (await project.explain("a.py"))["last"]
    assert "-0\n+1\n" in briefing(await project.run())
    await project.nothing_ran(1, "new/marker{}.py")
    assert ["polls it" in message for message in project.messages()] == [True]

    project.write(".agentls/agents/broken.yaml", "policy: [")
    await editor.marks(".agentls/agents/broken.yaml")


async def test_other_systems_use_watchfiles(project, tmp_path):
    await standalone_with(project, tmp_path, OTHER_SYSTEM)
    project.write("a.py", "1\n")
    assert changed(await project.run()) == ["modified: a.py"]
    await project.nothing_ran(1, "new/marker{}.py")
    assert project.messages() == []


async def test_changes_queue_while_an_approval_waits_even_over_a_restart(own_project, model):
    project = own_project
    model.add(ToolCalls.one("create_file", path="note.md", content="x\n"))
    editor = await project.watch({"policy": "workspace_only"}, files=["*.py"])
    project.write("a.py", "1\n")
    approval = await editor.event("approval.requested")
    await editor.close()
    await project.user.run("daemon", "stop")

    editor = await project.attach()
    project.write("b.py", "1\n")
    await project.fate("b.py", "Queued")
    assert "waits for an answer" in (await project.explain("b.py"))["reason"]
    await editor.respond(approval)
    await project.ended()
    assert changed(await project.run()) == ["created: b.py"]
    [trigger] = await project.triggers()
    assert [run["status"] for run in trigger["lastRuns"]] == ["completed"] * 2
