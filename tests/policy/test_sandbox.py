"""What a command can see and change. Every marker and listener here is the test's own."""

import os
import shutil
import socket
import subprocess

import pytest

from tests.support.judged_calls import MARKER, Agent, python
from tests.support.model_server import ToolCalls
from tests.support.steps import write
from tests.support.user import BIN

pytestmark = pytest.mark.usefixtures("sandbox")


def connect(address):
    family = "AF_UNIX" if isinstance(address, str) else "AF_INET"
    return python(f"import socket; socket.socket(socket.{family}).connect({address!r})")


def git(user, cwd, *args):
    subprocess.run(["git", *args], cwd=cwd, env=user.env, check=True, capture_output=True)


@pytest.fixture
def listener():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield server.getsockname()


async def test_only_the_roots_are_writable(agent, ws, out, user):
    (ws / "link").symlink_to(out)
    it = await agent()
    await it.run(f"mkdir -p {out}; touch inside link/a {out}/b ../c ~/d")
    assert (ws / "inside").exists()
    assert not [*out.iterdir(), *ws.parent.glob("c"), *user.home.glob("d")]
    host = await it.run(python("import os; print(os.statvfs('/usr').f_flag & os.ST_RDONLY)"))
    assert host.output == "1"
    assert (await it.run("grep CapEff /proc/self/status")).output.endswith("0" * 16)
    assert (await it.run("unshare --user true")).status == "error"


async def test_gits_own_files_and_a_missing_agentls_cannot_be_written(agent, ws):
    subprocess.run(["git", "init", "-q", ws / "nested"], check=True)
    it = await agent()
    call = await it.run(
        "git status -s > status; touch .git/commondir nested/.git/commondir; mv .git moved;"
        "mkdir -p .agentls; touch .agentls/config.yaml"
    )
    assert "unsandboxed" in call.output
    assert sorted(path.name for path in ws.iterdir()) == [".git", "nested", "status"]
    assert not list(ws.glob("**/commondir")) and "?? status" in (ws / "status").read_text()


async def test_secret_files_are_hidden_and_kept(agent, ws, user, model):
    secrets = [".env", "deep/server.pem", "tracked.key", "ignored/.env.local"]
    write(ws, dict.fromkeys(secrets, MARKER) | {".gitignore": ".env\nignored/\n"})
    git(user, ws, "add", "tracked.key")
    write(ws, {"values": MARKER})
    (ws / "linked.env").symlink_to("values")
    it = await agent()
    assert "hides .env" in (await it.run("cat .env")).output
    await it.run("grep -r marker . ; git diff; echo x > .env; mv .env a; ln .env b; mv deep d")
    await it.run("cat a b d/server.pem linked.env")
    write(ws, {"later/.env": MARKER})
    await it.run("cat later/.env")
    assert MARKER not in model.requests[-1].text
    assert (ws / ".env").read_text() == MARKER


@pytest.mark.parametrize(
    ("disguise", "undisguise"),
    [
        ("mv app/conf app/node_modules", ""),
        ("mv app node_modules", ""),
        ("chmod 000 app", "chmod 755 app"),
        ("chmod 400 app/conf", "chmod 755 app/conf"),
    ],
)
async def test_one_command_cannot_strip_the_next_ones_protection(agent, ws, disguise, undisguise):
    write(ws, {"app/conf/.env": MARKER, "app/conf/.git/HEAD": "kept"})
    it = await agent()
    await it.run(disguise)
    call = await it.run(f"{undisguise}\ncat */*/.env; echo x | tee */*/.git/HEAD; echo ran")
    await it.run("chmod -R u+rwx .", unsandboxed=True)
    assert "ran" in call.output and MARKER not in call.output
    assert (ws / "app/conf/.git/HEAD").read_text() == "kept"


async def test_too_many_secrets_stop_commands_until_their_folder_is_denied(agent, ws):
    write(ws, {f"certificates/{number}.pem": "" for number in range(2001)})
    refused = await (await agent()).run("touch m")
    assert "over 2000" in refused.output and not (ws / "m").exists()
    it = await agent(rules=[{"deny": "view_file", "path": "certificates"}])
    assert (await it.run("true")).status == "ok"


async def test_files_move_freely_around_a_secret(agent, ws):
    write(ws, {"app/conf/.env": MARKER, "a": "a"})
    moves = "import os; os.rename('a', 'app/conf/a'); os.link('app/conf/a', 'b')"
    assert (await (await agent()).run(python(moves))).status == "ok"
    assert (ws / "b").read_text() == "a"


async def test_keys_and_secret_variables_are_withheld(user, ws, model):
    secret = {"DEEPSEEK_API_KEY": MARKER, "NPM_TOKEN": MARKER, "DB": f"pg://me:{MARKER}@db/x"}
    editor = await user.editor(ws, env=secret | {"OPENAI_API_KEY": MARKER, "PLAIN": "shown"})
    it = await Agent.create(editor, model)
    seen = (await it.run("env; cat /proc/*/environ /proc/*/cmdline")).output
    assert "PLAIN=shown" in seen and MARKER not in seen
    outside = (await it.run("env", unsandboxed=True)).output
    assert "NPM_TOKEN" in outside and "API_KEY" not in outside
    granted = await Agent.create(editor, model, sandbox={"env": ["NPM_TOKEN"]})
    call = await granted.run("echo $NPM_TOKEN$DB > seen")
    assert (ws / "seen").read_text() == f"{MARKER}\n" and "withholds DB:" in call.output


async def test_home_is_hidden_apart_from_toolchains(user, ws, out, model):
    files = {"notes.txt": MARKER, ".ssh/id_rsa": MARKER, ".npmrc": f"_authToken={MARKER}"}
    write(out, files | {".local/bin/tool": "echo works", ".npm/_cacache/entry": "cached"})
    (out / ".local/bin/tool").chmod(0o755)
    it = await Agent.create(await user.editor(ws, env={"HOME": str(out)}), model)
    call = await it.run("grep -r marker ~; ~/.local/bin/tool; echo x > ~/.local/bin/tool")
    assert MARKER not in call.output and "works" in call.output
    call = await it.run("mkdir -p ~/.npm/_cacache && echo poisoned > ~/.npm/_cacache/entry")
    assert call.status == "ok"
    assert (out / ".npm/_cacache/entry").read_text() == "cached"
    assert (out / ".local/bin/tool").read_text() == "echo works"


async def test_a_command_cannot_reach_its_daemon_even_in_a_granted_folder(agent, editor, user):
    (address,) = [str(path) for path in user.config_dir.rglob("*") if path.is_socket()]
    pid = (await editor.call("daemon/status"))["pid"]
    for grants in ({}, {"network": True, "write": [str(user.home)]}):
        it = await agent(sandbox=grants)
        assert "FileNotFoundError" in (await it.run(connect(address))).output
        assert (await it.run(f"find {user.config_dir} -type f 2>&-")).output.startswith("(no out")
        assert (await it.run(f"test -e /proc/{pid}")).status == "error"
    assert (await it.run(connect(address), unsandboxed=True)).status == "ok"


async def test_the_daemons_folder_is_closed_inside_a_root(user, model):
    it = await Agent.create(await user.editor(user.home), model, rules=[{"allow": "*"}])
    assert await it.verdict("create_file", path="agentls/config.yaml", content="x") == "deny"
    assert await it.verdict("list_dir", path="agentls") == "deny"
    assert (await it.run("ls -A agentls")).output.startswith("(no output)")


async def test_the_network_can_be_closed_or_opened_whole(agent, listener):
    closed = await agent(sandbox={"network": False})
    opened = await agent(sandbox={"network": True})
    assert "ConnectionRefusedError" in (await closed.run(connect(listener))).output
    assert (await opened.run(connect(listener))).status == "ok"


async def test_unix_sockets_outside_are_closed(agent, out):
    with socket.socket(socket.AF_UNIX) as named, socket.socket(socket.AF_UNIX) as abstract:
        addresses = {named: str(out / "s"), abstract: f"\0agentls-test-{os.getpid()}"}
        it = await agent(sandbox={"read": [str(out)]})
        for server, address in addresses.items():
            server.bind(address)
            server.listen()
            assert (await it.run(connect(address))).status == "error"
            assert (await it.run(connect(address), unsandboxed=True)).status == "ok"


async def test_a_profile_grants_further_paths(agent, out):
    write(out, {"r/a": "readable", "w/a": "", "other": MARKER})
    grants = {"read": [str(out / "r")], "write": ["../out/w", "/no/such/folder"]}
    call = await (await agent(sandbox=grants)).run("cd ../out; cat r/a other; touch r/b w/b")
    assert "readable" in call.output and MARKER not in call.output
    assert (out / "w/b").exists() and not (out / "r/b").exists()
    await (await agent("read_only", enable=["run_command"], sandbox=grants)).run("touch ../out/w/c")
    assert not (out / "w/c").exists()


async def test_leaving_the_sandbox_is_a_persons_decision_each_time(agent, out):
    it = await agent(rules=[{"allow": "run_command"}])
    for name in ("a", "b"):
        call = await it.run(f"touch {out}/{name}", unsandboxed=True)
        assert call.verdict == "person" and call.approval["sandboxed"] is False
        assert (out / name).exists()


async def test_git_works_in_a_subfolder_and_in_a_worktree(user, ws, out, model):
    write(ws, {"sub/a.txt": "a\n", "top.txt": "a\n", ".env": MARKER})
    git(user, ws, "add", "sub", "top.txt")
    git(user, ws, "commit", "-m", "first")
    git(user, ws, "worktree", "add", out / "tree")
    for root in (ws / "sub", out / "tree/sub", out / "tree"):
        it = await Agent.create(await user.editor(root), model)
        call = await it.run("git log --format=%s; git status -s -uno; cat ../.env 2>&-; true")
        assert call.output.splitlines()[0] == "first" and "top.txt" not in call.output
        assert MARKER not in call.output
        assert (await it.run("git branch new && git branch -d new")).status == "ok"
    assert [path.name for path in (ws / "sub").iterdir()] == ["a.txt"]


async def test_without_a_sandbox_every_command_needs_a_person(user, ws, out, model):
    for name in ("git", "touch"):
        (out / name).symlink_to(shutil.which(name))
    editor = await user.editor(ws, standalone=True, env={"PATH": f"{BIN}{os.pathsep}{out}"})
    it = await Agent.create(editor, model, rules=[{"allow": "run_command"}])
    call = await it.run("touch m")
    assert call.verdict == "person" and "not confined" in call.approval["reason"]
    assert (ws / "m").exists()
    reader = await Agent.create(editor, model, "read_only", enable=["run_command"])
    assert "run_command" not in await reader.offered()
    refused = await reader.run("touch n")
    assert refused.verdict == "deny" and "bubblewrap" in refused.output
    checks = {check["name"]: check for check in (await editor.call("daemon/doctor"))["checks"]}
    assert checks["sandbox"]["status"] == "warning" and "Install" in checks["sandbox"]["fix"]


async def test_an_external_sandbox_counts_as_confined_for_its_client_only(
    user, agent, ws, out, model
):
    model.play([ToolCalls.one("run_command", command=f"touch {out}/a"), "done"])
    flags = ("--policy", "workspace_only", "--yes", "--sandbox", "external")
    result = await user.run("run", *flags, "go", cwd=ws)
    assert result.returncode == 0, result.stderr
    await (await agent()).run(f"touch {out}/b")
    assert [path.name for path in out.iterdir()] == ["a"]
