"""What is known of a tree between commands: changes, secrets, ignore rules, authors and copies."""

import asyncio
import inspect
import os
import random
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest

from agentls.workspace.disk.globs import compile_globs
from agentls.workspace.disk.ignore import Ignores
from agentls.workspace.disk.secrets import ALWAYS, Secrets
from agentls.workspace.search.git_changes import git_changes
from agentls.workspace.store import retention
from agentls.workspace.store.undo_store import UndoStore
from agentls_protocol.changes import Choice
from tests.support.file_calls import tree
from tests.support.steps import SEEDS, write
from tests.support.user import clean_env
from tests.unit.workspace.in_process import MemoryEditor


def shake(rng, root):
    def some_path():
        return root / "/".join(rng.choices("abc", k=rng.randint(1, 3)))

    for _ in range(rng.randint(1, 8)):
        path, other, choice = some_path(), some_path(), rng.randrange(8)
        with suppress(OSError):
            if choice < 3:
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(rng.randbytes(2))
            elif choice < 5:
                path.rename(other)
            elif choice == 5:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
            elif choice == 6:
                path.mkdir(parents=True)
            else:
                path.symlink_to("nowhere")


SHAKE = f"""import pathlib, random, shutil, sys
from contextlib import suppress
{inspect.getsource(shake)}
shake(random.Random(sys.argv[1]), pathlib.Path())"""


@pytest.fixture
def no_tap(monkeypatch):
    monkeypatch.setattr("agentls.system.tap.seccomp.probe", lambda: None)


@pytest.mark.parametrize("seed", SEEDS)
async def test_any_run_of_file_operations_can_be_undone(local, seed):
    rng = random.Random(seed)
    for _ in range(25):
        shake(rng, local.ws)
        before = tree(local.ws)
        local.new_turn()
        async with local.command() as view:
            local.spawn(view, sys.executable, "-IS", "-c", SHAKE, str(rng.random()))
        after = tree(local.ws)
        result = await local.revert()
        assert (result.conflicts, result.unclear, tree(local.ws)) == ([], [], before)
        await local.revert(redo=True)
        assert tree(local.ws) == after


@pytest.mark.parametrize("seed", SEEDS)
async def test_with_no_tap_changes_are_undone_only_on_the_users_word(local, seed, tracking, no_tap):
    rng = random.Random(seed)
    for _ in range(40):
        shake(rng, local.ws)
        before = tree(local.ws)
        local.new_turn()
        async with local.command():
            shake(rng, local.ws)
        after = tree(local.ws)
        assert ((await local.revert()).changed, tree(local.ws)) == ([], after)
        assert (await local.revert(include=[local.ws])).conflicts == []
        assert tree(local.ws) == before
        await local.revert(redo=True, include=[local.ws])
        assert tree(local.ws) == after


@pytest.mark.parametrize("seed", SEEDS)
async def test_a_merged_draft_is_what_its_commands_saw(local, seed, tracking):
    rng = random.Random(seed)
    for _ in range(12):
        shake(rng, local.ws)
        expected = before = tree(local.ws)
        for _ in range(3):
            local.new_turn(draft="drafter")
            async with local.command(can_mount=True) as view:
                assert tree(view.layers[local.ws]) == expected
                shake(rng, view.layers[local.ws])
                expected = tree(view.layers[local.ws])
        assert tree(local.ws) == before
        local.new_turn()
        accepted = await local.service.drafts.choose("drafter", local.files, Choice())
        assert (await local.service.drafts.land("drafter", local.files, accepted)).conflicts == []
        assert tree(local.ws) == expected


async def test_more_events_than_the_kernel_queues_lose_nothing(local, monkeypatch, no_tap):
    monkeypatch.setattr("agentls.workspace.watch.tree.ALWAYS_WALKED_FILES", 0)
    write(local.ws, {"a": "", "b": "", "last": "old"})
    async with local.command():
        for name in "ab" * 10_000:
            os.utime(local.ws / name)
        write(local.ws, {"last": "new"})
    assert [problem.path for problem in (await local.revert()).unclear] == ["last"]


async def test_a_secret_stays_hidden_wherever_its_folder_moves(local, tracking):
    async def hidden():
        async with local.command() as view:
            return {str(path.relative_to(local.ws)) for path in view.secrets}

    write(local.ws, {"conf/.env": "", "node_modules/a/b/cacert.pem": "", ".gitignore": "conf\n"})
    assert await hidden() == {"conf/.env"}
    (local.ws / "conf").rename(local.ws / "node_modules/a/b/conf")
    write(local.ws, {"conf/.env": "decoy", ".env/pyvenv.cfg": "", ".env/bin/python": ""})
    assert await hidden() == {"node_modules/a/b/conf/.env", "conf/.env"}
    write(local.ws, {"node_modules/a/b/conf/CACHEDIR.TAG": ""})
    (local.ws / "node_modules/a/b/conf").rename(local.ws / "cache")
    assert await hidden() == {"cache/.env", "conf/.env"}


def test_every_default_secret_is_recognised_in_any_case():
    from wcmatch.glob import bracex

    names = [n.replace("**", "d").replace("*", "x") for p in ALWAYS for n in bracex.expand(p)]
    for name in (name + "f" * name.endswith("/") for name in names):
        assert compile_globs(ALWAYS).match(name)
        assert Secrets(()).match(name) and Secrets(()).match(f"sub/{name.upper()}")


@pytest.mark.parametrize("seed", SEEDS)
def test_ignore_rules_agree_with_git(ws, seed):
    rng, home = random.Random(seed), ws.parent
    names = ["/".join(rng.choices(["a", "b", "c1"], k=rng.randint(0, 3))) for _ in range(60)]
    names = {f"{folder}/{rng.choice(['x.o', 'x.c', 'é 1'])}".lstrip("/") for folder in names}
    rules = [
        "a",
        "/b",
        "c[[:digit:]]/",
        "*.o",
        "a/**",
        "**/b/*.c",
        "b/*",
        "é*",
        "{a,b}",
        "[",
        "x.c/",
    ]
    write(ws, dict.fromkeys(names, ""))
    write(home, {".gitconfig": "[core]\nexcludesFile = ~/rules\n"})
    for path in [".gitignore", "a/.gitignore", "b/a/.gitignore", ".git/info/exclude", "../rules"]:
        chosen = [rng.choice(["", "", "!"]) + rule for rule in rng.sample(rules, 2)]
        write(ws, {path: "\r\n".join(["# comment", *chosen])})
    listing = ["git", "ls-files", "-zo", "--exclude-standard"]
    kept = set(subprocess.check_output(listing, cwd=ws, env=clean_env(home)).decode().split("\0"))
    ignores, below = Ignores(ws, home), Ignores(ws / "a", home)
    assert {name for name in names if not ignores.covers(name, folder=False)} == kept & names
    if not ignores.covers("a", folder=True):
        inner = {name for name in names if name.startswith("a/")}
        assert {name for name in inner if not below.covers(name[2:], folder=False)} == kept & inner


@pytest.mark.parametrize("tapped", [True, False])
async def test_a_file_has_an_author_while_it_holds_an_agents_write(local, request, tapped):
    if not tapped:
        request.getfixturevalue("no_tap")
    ws, author, ours = local.ws, local.service.author, ("agent", local.turn)
    write(ws, {"tool": "a\n", "open": "a\n", "mixed": "a\n", "theirs": "a\n", "gone": ""})
    editors = {n: MemoryEditor(local.service.buffers, ws / n) for n in ("open", "mixed", "theirs")}
    editors["mixed"].type("a\nmine\n")
    for name in ("tool", "open", "mixed"):
        await local.call("edit_file", path=name, old="a", new="b")
    editors["open"].write()
    editors["mixed"].write()
    async with local.command() as view:
        waiting = asyncio.create_task(local.service.busy([ws]))
        local.spawn(view, "/bin/sh", "-c", "echo x > command; rm gone")
        editors["theirs"].type("mine\n")
        editors["theirs"].write()
        await asyncio.sleep(0)
        assert not waiting.done()
    await waiting
    assert {author(ws / name) for name in ("tool", "open", "command", "gone")} == {ours}
    assert author(ws / "mixed") is author(ws / "theirs") is None
    write(ws, {"command": "mine"})
    assert author(ws / "command") is None
    await local.revert()
    assert author(ws / "tool") == ours


async def test_an_agent_may_overwrite_what_its_own_command_wrote(local):
    await local.call("create_file", path="f", content="x=1\n")
    await local.shell("echo x = 1 > f")
    assert await local.call("create_file", path="f", content="x=2\n") == "Edited f."


async def test_the_store_drops_the_oldest_turns_and_never_a_draft(local):
    rng, turns = random.Random(0), []
    local.new_turn(draft="drafter")
    await local.call("create_file", path="drafted", content="kept\n")
    for number in range(12):
        write(local.ws, {f"f{number}": rng.randbytes(200_000)})
        turns.append(local.new_turn())
        await local.call("delete_file", path=f"f{number}")
    store = UndoStore(local.locations.state)
    retention.prune(store, max_bytes=1_000_000, grace=0)
    with store.transaction(writing=False) as db:
        assert db.execute("PRAGMA page_count").fetchone()[0] * 4096 < 1_000_000
    store.close()
    [expired] = (await local.revert(turns[0])).uncaptured
    assert "no longer" in expired.reason
    assert (await local.revert(turns[-1])).changed == ["f11"]
    assert "+kept" in (await local.service.drafts.changes("drafter", str)).diff


def test_the_changes_for_a_review_leave_out_secrets(ws):
    env = clean_env(ws.parent)
    write(ws, {"a": "1\n", ".env": "old\n"})
    subprocess.run("git add . && git commit -qm First", shell=True, cwd=ws, env=env, check=True)
    write(ws, {"a": "2\n", ".env": "marker\n", "é new": "3\n"})
    changes = git_changes(ws, None, [], lambda path: False, env)
    assert ("+2" in changes.diff, "+3" in changes.diff, changes.secret) == (True, True, [".env"])
    assert "marker" not in changes.diff


@pytest.mark.skipif(not shutil.which("su"), reason="needs a setuid program")
async def test_a_command_that_needs_its_privileges_runs_without_a_tap(local, monkeypatch):
    monkeypatch.setattr("agentls.system.tap.seccomp.probe", lambda: True)
    monkeypatch.setattr("os.getuid", lambda: 1000)
    write(local.ws, {"script": "su --version > made"})

    async def run(line):
        command = local.files.command(writes=True, can_mount=False, background=False, line=line)
        async with command as view:
            local.spawn(view, "/bin/sh", "-c", line)
        return bool(view.tap), "run the same command again" in "".join(view.notes)

    lines = ["su --version", "sh script", "sh script", "true"]
    outcomes = [(False, False), (True, True), (False, False), (True, False)]
    assert [await run(line) for line in lines] == outcomes
