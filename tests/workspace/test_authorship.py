"""Undo knows what a command's own processes wrote."""

import os
import re
import sys

import pytest

from tests.support.file_calls import PAUSE, Driver, paths, run, tree
from tests.support.steps import write

LARGE = b"x" * (9 * 2**20)


def append(path, text):
    with path.open("a") as file:
        file.write(text)


def notices(editor):
    return " ".join(event["message"] for event in editor.events if event["type"] == "notice")


@pytest.mark.parametrize("policy", ["workspace_only", "allow_all"])
async def test_another_programs_writes_during_any_command_stay(editor, model, ws, policy):
    write(ws, {"thesis.md": "a\n", "app.py": "a\n", "gone": "a\n", "early": "a\n\nb\n"})
    write(ws, {"build.sh": f"mkdir out; cat app.py > out/a; {PAUSE}; sed -i s/a/A/ early"})
    os.mkfifo(ws / "gate")
    agent = await Driver.create(editor, model, policy=policy)
    agent.start(run("sh build.sh app.py thesis.md"))
    if policy != "allow_all":
        await editor.respond(await agent.approval())
    await editor.event("tool.output", agentId=agent.id)
    for name in ("thesis.md", "app.py", "new.md", "early"):
        append(ws / name, "mine\n")
    (ws / "gone").unlink()
    await agent.resume()
    result = await agent.undo()
    assert (result["changed"], result["unclear"]) == (["early", "out/a"], [])
    assert {(ws / name).read_text() for name in ("thesis.md", "app.py")} == {"a\nmine\n"}
    assert (ws / "early").read_text() == "a\n\nb\nmine\n"
    assert [(ws / name).exists() for name in ("new.md", "gone", "out")] == [True, False, False]


@pytest.mark.parametrize("save", ["in place", "by rename", "through a held file"])
async def test_a_file_that_both_write_at_once_is_unclear(agent, ws, save):
    write(ws, {"log": "old\n", "draft": "old\nmine\n"})
    await agent.pause_in(f"exec 3>> log; echo ours >&3; {PAUSE}")
    with (ws / ("log" if save == "through a held file" else "other")).open("a") as held:
        print("mine", file=held, flush=True)
        if save == "in place":
            append(ws / "log", "mine\n")
        elif save == "by rename":
            (ws / "draft").rename(ws / "log")
        await agent.resume()
    result = await agent.undo()
    assert (result["changed"], paths(result["unclear"])) == ([], ["log"])
    assert "mine" in (ws / "log").read_text()


async def test_every_way_to_write_is_seen(agent, ws):
    script = """if True:
        import ctypes, mmap, os, struct, threading
        libc, d = ctypes.CDLL(None, use_errno=True), os.open("d", os.O_RDONLY)
        os.truncate("a", 1)
        os.write(os.open("b", os.O_WRONLY, dir_fd=d), b"X")
        os.rename("c", "renamed", src_dir_fd=d, dst_dir_fd=d)
        os.unlink("../e", dir_fd=d)
        os.fchmod(os.open("f", os.O_RDONLY), 0o700)
        mmap.mmap(os.open("g", os.O_RDWR), 0)[:1] = b"X"
        open("link/h", "w").write("through a linked folder")
        open("dangling", "w").write("through a link")
        open(f"/proc/self/fd/{os.open('i', os.O_RDONLY)}", "w").write("by its descriptor")
        os.link("j", "hard")
        threading.Thread(target=lambda: open(b"k\\xff", "w").write("in a thread")).start()
        how = struct.pack("QQQ", os.O_WRONLY, 0, 0)
        os.write(libc.syscall(437, d, b"l", how, ctypes.c_size_t(len(how))), b"openat2")
        assert libc.renameat2(-100, b"m", -100, b"n", 2) == 0
        assert libc.renameat2(-100, b"o", -100, b"p", 2) == 0
        assert libc.syscall(425, 1, ctypes.create_string_buffer(120)) < 0
    """
    names = ["a", "d/b", "d/c", "e", "f", "g", "d/h", "i", "j", "d/l", "m", "n", "o/x", "p/y"]
    write(ws, {name: f"{name} as it was\n" for name in names} | {"ways.py": script})
    (ws / "link").symlink_to(ws / "d")
    (ws / "dangling").symlink_to("d/../made")
    before = tree(ws)
    assert await agent.run(f"{os.path.realpath(sys.executable)} ways.py") == "(no output)"
    after = tree(ws)
    await agent.undo()
    assert tree(ws) == before
    await agent.redo()
    assert tree(ws) == after


@pytest.mark.parametrize(
    "command",
    ["git clean -qfdX", "tar czf uploads.tgz uploads && rm -rf uploads", "mv uploads node_modules"],
)
async def test_ignored_files_come_back(agent, ws, command):
    write(ws, {".gitignore": "*.db\nuploads/\n.env\n", "data.db": b"\0rows", ".env": "A=1\n"})
    write(ws, {"uploads/2024/a.png": b"\x89PNG"})
    before = tree(ws)
    assert await agent.run(command, unsandboxed="git" in command) == "(no output)"
    assert tree(ws) != before
    await agent.undo()
    kept = {name: entry for name, entry in tree(ws).items() if "node_modules" not in name}
    assert kept == before


@pytest.mark.parametrize("source", ["uploads", "node_modules", "../outside"])
async def test_an_archive_of_what_has_no_copy_stays(agent, editor, ws, source):
    write(ws, {".gitignore": "uploads/\n", f"{source}/video": LARGE})
    os.utime(ws / source / "video", (0, 0))
    command = f"tar czf kept.tgz {source} && rm -rf {source}"
    told = await agent.run(command, unsandboxed=source == "../outside")
    if source != "../outside":
        assert f"no copy of {source}" in told
        assert f"Undo cannot bring back {source}" in notices(editor)
    result = await agent.undo()
    assert (paths(result["unclear"]), len(result["uncaptured"])) == (["kept.tgz"], 1)
    assert (ws / "kept.tgz").exists()


async def test_a_command_is_undone_after_its_daemon_was_killed(own_user, model, ws):
    write(ws, dict.fromkeys(["closed", "held", "gone", "shared", "theirs"], "old\n"))
    editor = await own_user.editor(ws, standalone=True)
    agent = await Driver.create(editor, model)
    await agent.pause_in(f"exec 3>held 4>>shared; echo new | tee closed made >&3; rm gone; {PAUSE}")
    await own_user.kill_server(editor)
    agent.editor = await own_user.editor(ws, standalone=True)
    for name in ("shared", "theirs"):
        append(ws / name, "mine\n")
    await agent.ask("agent/cancel")
    result = await agent.undo()
    assert result["changed"] == ["closed", "gone", "held", "made"]
    assert paths(result["unclear"]) == ["shared"]
    assert {(ws / name).read_text() for name in ("closed", "held", "gone")} == {"old\n"}
    assert {(ws / name).read_text() for name in ("shared", "theirs")} == {"old\nmine\n"}


async def test_a_job_is_undone_apart_from_what_others_did_meanwhile(agent, ws):
    os.mkfifo(ws / "gate")
    job = "for n in 1 2 3; do echo $n > out; sleep 0.02; done; read -r _ < gate; touch late"
    [number] = re.findall(r"Job (\d+)", await agent.run(job, background=True))
    turn = agent.result["turnId"]
    write(ws, {"mine": "x"})
    await agent.run("touch other; echo > gate")
    assert "has ended" in await agent.call("read_job", job=int(number), wait=20)
    result = await agent.undo(turnId=turn)
    assert (result["changed"], result["unclear"]) == (["late", "out"], [])
