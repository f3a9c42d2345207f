"""What lasts between commands, and what an agent can reach beside its roots."""

import os
import subprocess

import pytest

from tests.support.judged_calls import MARKER, Agent
from tests.support.model_server import ToolCalls
from tests.support.rpc import RpcError
from tests.support.steps import write

pytestmark = pytest.mark.usefixtures("sandbox")


def kept(user, pattern):
    return list((user.config_dir / "cache/scratch").rglob(pattern))


async def test_tmp_lasts_for_its_agent_alone_and_the_file_tools_read_it(agent, user, editor, out):
    write(out, {"private": MARKER})
    it, other = await agent(), await agent()
    await it.run("echo 'echo again' > /tmp/again.sh; ln -s /tmp/again.sh /tmp/link")
    await it.run(f"ln -s {out}/private /tmp/leak")
    assert (await it.run("sh $TMPDIR/again.sh")).output == "again"
    for name in ("/tmp/again.sh", "/tmp/link"):
        assert (await it.call("view_file", path=name)).output == "1\techo again"
    assert "again.sh" in (await it.call("list_dir", path="/tmp")).output
    found = await it.call("search_dir", pattern="again", path="/tmp")
    assert found.output == "/tmp/again.sh:1:echo again"
    assert MARKER not in (await it.call("view_file", path="/tmp/leak")).output

    assert (await other.run("cat /tmp/again.sh")).status == "error"
    assert (await other.call("view_file", path="/tmp/again.sh")).status == "error"
    (stored,) = kept(user, "again.sh")
    assert await other.verdict("view_file", path=str(stored)) == "deny"
    await it.run("mkdir -p /tmp/locked/in; chmod 0 /tmp/locked")
    await editor.call("agent/delete", agentId=it.id)
    assert not stored.parent.exists()


async def test_a_link_left_in_tmp_does_not_turn_a_later_mount(agent, user, ws, out):
    it = await agent()
    await it.run("touch /tmp/here.marker")
    (marker,) = kept(user, "here.marker")
    if not ws.is_relative_to("/tmp"):
        pytest.skip("the workspace is not below /tmp")
    (marker.parent / ws.parts[2]).rmdir()
    (marker.parent / ws.parts[2]).symlink_to(f"/oldroot{out}")
    assert (await it.run("touch made")).status == "ok"
    assert (ws / "made").exists() and not os.listdir(out)


async def test_caches_last_for_the_workspace_and_leave_the_users_alone(user, ws, out, model):
    home, elsewhere = out / "home", out / "elsewhere"
    write(home, {".cache/pip/theirs": "user", ".cache/browser/history": MARKER})
    write(elsewhere, {".git/HEAD": ""})
    env = {"HOME": str(home), "GOMODCACHE": str(home / "modules")}
    editor = await user.editor(ws, env=env)
    first, second = [await Agent.create(editor, model) for _ in range(2)]
    caches = "~/.cache/pip ~/.cache/any ~/.npm/_cacache ~/.cargo/registry $GOMODCACHE"
    each = f"for c in {caches}; do %s; done"
    await first.run(each % "mkdir -p $c/d; echo ours > $c/d/f; chmod a-w $c/d")
    assert (await second.run(each % "cat $c/d/f")).output.split() == ["ours"] * 5
    assert [p.name for p in home.rglob("*") if p.is_file()] in (
        ["theirs", "history"],
        ["history", "theirs"],
    )
    assert MARKER not in (await second.run("cat ~/.cache/browser/history")).output
    viewed = await second.call("view_file", path=f"{home}/.cargo/registry/d/f")
    assert viewed.output == "1\tours"

    reader = await Agent.create(editor, model, "read_only", enable=["run_command"])
    await reader.run(each % "mkdir -p $c; touch $c/planted")
    await first.run(each % "chmod u+w $c/d; rm -r $c/d")
    assert set((await second.run(each % "ls $c")).output.split()) <= {"theirs", "(no", "output)"}
    await first.run("touch ~/.cache/mine")
    stranger = await Agent.create(await user.editor(elsewhere, env=env), model)
    assert (await stranger.run("ls ~/.cache/mine")).status == "error"


async def test_what_is_unused_or_has_lost_its_workspace_is_removed(user, ws, out, model):
    env = {"AGENTLS_HOME": str(out / "agentls")}
    for name in ("old", "gone", "fresh"):
        write(out, {f"{name}/.git/HEAD": ""})
    editor = await user.editor(out / "fresh", standalone=True, env=env)
    await (await Agent.create(editor, model)).run("touch /tmp/fresh")
    tmps = out / "agentls/cache/scratch/tmp"
    write(tmps, {"old/files/a": "", "gone/files/a": ""})
    os.utime(tmps / "old", (0, 0))
    (tmps / "gone/workspace").symlink_to(out / "missing")
    editor = await user.editor(ws, standalone=True, env=env)
    await editor.close()
    assert [path.name for path in tmps.glob("*/files/*") if path.is_file()] == ["fresh"]


async def test_a_granted_link_is_readable_by_that_name(agent, out):
    write(out, {"disk/sets/a.csv": "rows", "disk/sets/closed": MARKER})
    (out / "datasets").symlink_to("disk/sets")
    rules = [{"deny": "view_file", "path": f"{out}/disk/sets/closed"}]
    it = await agent(sandbox={"read": [f"{out}/datasets"]}, rules=rules)
    assert (await it.run(f"cat {out}/datasets/*")).output.startswith("rows")
    assert MARKER not in (await it.run(f"cat {out}/datasets/closed")).output
    assert (await it.call("view_file", path=f"{out}/datasets/a.csv")).output == "1\trows"


async def test_the_file_tools_read_the_environment_and_the_repository(user, out, model):
    secret = f"KEY={MARKER}"
    write(out, {"repo/app/a": "", "repo/lib/b.py": "shared", "repo/lib/.env": secret})
    write(out, {"venv/lib/c.py": "library", "home/.aws/config": secret, "home/notes": ""})
    subprocess.run(["git", "init", "-q", out / "repo"], check=True)
    (out / "repo/app/bin").symlink_to(out / "home")
    path = f"{out}/repo/app/bin:{out}/home:{user.env['PATH']}"
    env = {"VIRTUAL_ENV": str(out / "venv"), "HOME": str(out / "home"), "PATH": path}
    it = await Agent.create(await user.editor(out / "repo/app", env=env), model, "read_only")
    assert (await it.call("view_file", path="../lib/b.py")).output == "1\tshared"
    assert (await it.call("view_file", path=f"{out}/venv/lib/c.py")).output == "1\tlibrary"
    found = await it.call("search_dir", pattern="shared|KEY", path="..")
    assert found.output == f"{out}/repo/lib/b.py:1:shared"
    for name, verdict in {
        "../lib/.env": "person",
        f"{out}/home/notes": "person",
        "bin/notes": "deny",
        f"{out}/home/.aws/config": "deny",
        "/proc/self/environ": "deny",
        str(user.config_dir): "deny",
    }.items():
        assert await it.verdict("view_file", path=name) == verdict, name
    assert await it.verdict("search_dir", pattern="KEY", path=f"{out}/home") == "deny"


async def test_a_remembered_yes_opens_a_folder_for_reading(agent, out):
    write(out, {"docs/a": "first", "docs/deep/b": "second", "docs/.env": MARKER, "c": ""})
    it = await agent()
    missed = await it.run(f"cat {out}/docs/a")
    assert f"{out}/docs/a is outside what the sandbox shows" in missed.output
    asked = await it.call("view_file", "allow", "agent", path=f"{out}/docs/a")
    assert (asked.verdict, asked.output) == ("person", "1\tfirst")
    assert await it.verdict("view_file", path=f"{out}/docs/deep/b") == "run"
    assert (await it.run(f"cd {out}/docs; cat deep/b; wc -c < .env")).output.startswith("second0")
    assert await it.verdict("view_file", path=f"{out}/docs/.env") == "person"
    assert await it.verdict("view_file", path=f"{out}/c") == "person"
    assert await it.verdict("create_file", path=f"{out}/docs/new", content="") == "deny"


async def test_an_added_folder_is_a_root_until_it_is_taken_back(agent, editor, out):
    write(out, {".env": f"KEY={MARKER}"})
    it = await agent()
    for wrong in (str(out), (out / "missing").as_uri(), "file:///"):
        with pytest.raises(RpcError, match="addDirs"):
            await editor.call("agent/configure", agentId=it.id, options={"addDirs": [wrong]})
    await editor.call("agent/configure", agentId=it.id, options={"addDirs": [out.as_uri()]})
    await it.call("create_file", "allow", path=f"{out}/a", content="one")
    await it.run(f"cd {out}; cat a .env > b")
    assert (out / "b").read_text().strip() == "one"
    await editor.call("agent/configure", agentId=it.id, options={"addDirs": None})
    assert await it.verdict("create_file", path=f"{out}/c", content="") == "deny"


async def test_add_dir_on_the_command_line(user, ws, out, model):
    model.play([ToolCalls.one("run_command", command=f"touch {out}/a"), "done"])
    result = await user.run("run", "--mode", "auto", "--add-dir", "../out", "go", cwd=ws)
    assert result.returncode == 0 and (out / "a").exists(), result.stderr
    result = await user.run("run", "--add-dir", "missing", "go", cwd=ws)
    assert result.returncode == 2 and "not a folder" in result.stderr


async def test_in_an_external_sandbox_there_is_none_to_leave(user, ws, model):
    command = "echo x$MY_TOKEN > seen"
    model.play([ToolCalls.one("run_command", command=command, unsandboxed=True), "done"])
    flags = ("--mode", "auto", "--sandbox", "external")
    result = await user.run("run", *flags, "go", cwd=ws, env={"MY_TOKEN": MARKER})
    assert result.returncode == 0, result.stderr
    assert (ws / "seen").read_text() == "x\n"


async def test_a_failure_names_the_sandbox_only_if_that_caused_it(agent):
    it = await agent()
    assert "Set unsandboxed" in (await it.run("touch /usr/new")).output
    assert "no privileges" in (await it.run("unshare --user true")).output
    assert "sandbox" not in (await it.run("cat missing /tmp/missing.txt")).output
