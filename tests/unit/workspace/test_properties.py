"""Seeded properties of the file tools and of the code that edits text."""

import asyncio
import itertools
import random
import shutil
import subprocess
from contextlib import suppress

import pytest

from agentls.workspace.disk.paths import FileError
from agentls.workspace.text.diff import apply_spans, text_spans, unified
from agentls.workspace.text.form import encode_like, plain
from agentls.workspace.text.merge import Merged, merge
from agentls.workspace.text.replace import replace
from agentls.workspace.views.buffer_edits import minimal_edits
from agentls_protocol.approvals import Answer
from tests.support.file_calls import tree
from tests.support.steps import SEEDS, write
from tests.unit.workspace.in_process import REFUSED, MemoryEditor

PIECES = ["a", "b", "é", "😀", " ", "\t", "\n", "\n", "\n", "\r\n", "\r", "\f", "\u2028", "\ufeff"]


def some_text(rng, most=30):
    return "".join(rng.choices(PIECES, k=rng.randint(0, most)))


def mutated(rng, text):
    for _ in range(rng.randint(1, 3)):
        start = rng.randint(0, len(text))
        text = text[:start] + some_text(rng, 4) + text[start + rng.randint(0, 4) :]
    return text


@pytest.mark.parametrize("seed", SEEDS)
async def test_no_paths_and_links_take_a_tool_outside_the_roots(local, seed):
    rng, ws, out = random.Random(seed), local.ws, local.top / "ws-out"
    write(out, {"a": "marker\n", "b/a": "marker\n", "marker": ""})
    before = tree(out)
    parts = ["a", "b", "c", "a", "b", "c", ".", "..", "..", "ws", "ws-out", ""]

    def some_path():
        start = rng.choice(["", "", "", "", f"{ws}/", f"{out}/", "../ws-out/"])
        return (start + "/".join(rng.choices(parts, k=rng.randint(1, 4))).lstrip("/")) or "."

    def swap_something():
        path = ws / "/".join(rng.choices("abc", k=rng.randint(1, 2)))
        if path.parent == ws or (path.parent.is_dir() and not path.parent.is_symlink()):
            is_folder = not path.is_symlink() and path.is_dir()
            shutil.rmtree(path) if is_folder else path.unlink(missing_ok=True)
            path.mkdir() if rng.random() < 0.4 else path.symlink_to(some_path())

    done = 0
    for _ in range(400):
        name, args = rng.choice(
            [
                ("view_file", {}),
                ("list_dir", {}),
                ("search_dir", {"pattern": "m", "ignored": True}),
                ("find_file", {"pattern": "*"}),
                ("create_file", {"content": "a\n"}),
                ("create_file", {"content": "b\n"}),
                ("edit_file", {"old": "a", "new": "b"}),
                ("move_file", {"to": some_path()}),
                ("delete_file", {}),
            ]
        )
        with suppress(OSError):
            swap_something()
        try:
            plan = await local.plan(name, path=some_path(), **args)
            with suppress(OSError):
                swap_something()  # As a background job could, while an approval waits.
            told = (await plan.run(Answer(decision="allow"))).text
            done += 1
        except REFUSED as error:
            told = str(error)
        assert "marker" not in told
    await local.revert()
    assert done > 20
    assert tree(out) == before
    assert {path.name for path in local.top.iterdir()} <= {"ws", "ws-out", "home"}


@pytest.mark.parametrize("seed", SEEDS)
async def test_undo_restores_the_bytes_and_redo_the_edit(local, seed):
    rng, names = random.Random(seed), ["a", "b", "d/c", "d/e/f"]
    for _ in range(25):
        shutil.rmtree(local.ws)
        write(local.ws, {name: some_text(rng) for name in ["a", *rng.sample(names, 2)]})
        (local.ws / "a").chmod(rng.choice([0o600, 0o644, 0o755]))
        before = tree(local.ws)
        local.new_turn()
        for _ in range(rng.randint(1, 6)):
            path, choice = rng.choice(names), rng.randrange(6)
            with suppress(*REFUSED):
                text = await local.files.read_text(local.ws / path) if choice < 3 else ""
                if choice < 2:
                    old = text[rng.randint(0, len(text)) :][: rng.randint(1, 6)]
                    await local.call(
                        "edit_file", path=path, old=old, new=some_text(rng, 5), all=True
                    )
                elif choice == 2:
                    await local.call("create_file", path=path, content=mutated(rng, text))
                elif choice == 3:
                    await local.call("move_file", path=path, to=rng.choice(names))
                elif choice == 4:
                    await local.call("delete_file", path=path)
                else:
                    line = f"mkdir -p $(dirname {path}); cat > {path}"
                    await local.shell(line, rng.randbytes(rng.randrange(9)))
        after = tree(local.ws)
        assert (await local.revert()).conflicts == []
        assert tree(local.ws) == before
        await local.revert(redo=True)
        assert tree(local.ws) == after


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("quirk", ["can_save", "lies", "late"])
async def test_typing_among_agent_edits_loses_no_character(local, seed, quirk):
    """Each keystroke is a character of its own, so that a loss or a double shows."""
    rng, path = random.Random(seed), local.ws / "f"
    end = rng.choice(["\n", "\r\n"])
    write(local.ws, {"f": "".join(f"<{n}>{end}" for n in range(60))})
    editor = MemoryEditor(local.service.buffers, path, **{quirk: True})
    fresh, typed, saved, turns, landed = itertools.count(100), [], set(), [], 0

    def user():
        if rng.random() < 0.4:
            typed.append(chr(0x4E00 + len(typed)))
            at = rng.choice([i for i, c in enumerate(editor.text) if c == "<" or c == end[0]])
            editor.type(editor.text[:at] + typed[-1] + rng.choice(["", end]) + editor.text[at:])
        elif rng.random() < 0.2:
            saved.update(typed)
            editor.write()

    async def command(old, new):
        async with local.command(can_mount=rng.random() < 0.5) as view:
            user()
            target = view.overlays.get(path, path)
            data = target.read_bytes().replace(old.encode(), new.encode())
            local.spawn(view, "/bin/sh", "-c", 'cat > "$0"', target, stdin=data)
            user()

    async def tool(name, expected, **args):
        try:
            plan = await local.plan(name, path="f", **args)
            user()
            await plan.run(Answer(decision="allow"))
        except REFUSED:
            return False
        assert expected.rpartition("\n")[2] in editor.text
        return True

    editor.interrupt = user
    for _ in range(60):
        turns.append(local.new_turn())
        seen = await local.files.read_text(path)
        old = "<" + rng.choice(seen.split("<")[1:]).partition(">")[0] + ">"
        new = rng.choice([f"<{next(fresh)}>", f"{old}\n<{next(fresh)}>", ""])
        user()
        if (choice := rng.randrange(4)) == 0:
            await command(old, f"<{next(fresh)}>")
        elif choice == 1:
            landed += await tool("create_file", new, content=seen.replace(old, new))
        else:
            landed += await tool("edit_file", new, old=old, new=new)
        if rng.random() < 0.3:
            await local.revert(rng.choice(turns[-3:]), redo=rng.random() < 0.3)
        await asyncio.sleep(0)
        assert sorted(c for c in editor.text if c > "~") == typed
        assert {c for c in path.read_text() if c > "~"} == saved
    assert landed > 20


@pytest.mark.parametrize("seed", SEEDS)
def test_text_edits_diffs_and_merges_agree(seed):
    rng = random.Random(seed)
    for _ in range(1500):
        old = some_text(rng)
        new = mutated(rng, old)
        assert apply_spans(old, text_spans(old, new)) == new
        assert merge(old, old, new) == merge(old, new, old) == Merged(new, 0)
        assert encode_like(old.encode(), plain(old)) == old.encode()
        edited = old
        for edit in reversed(minimal_edits(old, new)):
            assert "\r\n" not in (
                old[: edit.start + 1][-2:] * (edit.start < len(old)),
                old[edit.end - 1 : edit.end + 1],
            )
            edited = edited[: edit.start] + edit.new + edited[edit.end :]
        assert edited == new
        passage = some_text(rng, 4)
        with suppress(FileError):
            assert replace(old, passage, "X").count("X") == 1


def test_git_applies_our_diffs(tmp_path):
    rng = random.Random(0)
    old = {f"f{n}": plain(some_text(rng, 80)) for n in range(200)}
    new = {name: plain(mutated(rng, text)) for name, text in old.items()}
    write(tmp_path, old)
    patch = "".join(unified(name, old[name], new[name]) for name in old)
    subprocess.run(["git", "apply"], cwd=tmp_path, input=patch.encode(), check=True)
    assert {name: (tmp_path / name).read_bytes().decode() for name in old} == new
