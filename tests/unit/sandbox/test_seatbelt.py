"""The macOS back end, as far as it can be examined without Seatbelt itself."""

import asyncio
import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from agentls.config.allowance import Allowance
from agentls.config.loader import ConfigLoader
from agentls.config.locations import locate
from agentls.config.profile import Profile as AgentProfile
from agentls.policy.access import Access
from agentls.policy.policy import Policy
from agentls.sandbox.macos import trial
from agentls.sandbox.macos.profile import MAX_PATHS, Profile
from agentls.sandbox.macos.seatbelt import Seatbelt, probe_seatbelt
from agentls.sandbox.proxy.proxy import Proxy, Refused
from agentls.sandbox.sandbox import Confinement, Invocation, SandboxError
from tests.support.steps import write
from tests.unit.sandbox.seatbelt_reader import Reader

READ, WRITE, RENAME = "file-read-data", "file-write-data", "file-write-unlink"
HOSTILE = [
    *('a") (allow default) ("', "back\\", '\\"', "; comment", "line\n(allow default)", "#|"),
    *("a=b", "-Dx=y", "*", ".*|(", "[a", "$(x) `y` '", " ", "é", "e\u0301", "日本", "\x7f\t"),
]
ENFORCES_NOTHING = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'


def confinement_in(home, root):
    write(root, dict.fromkeys([".env", "a/b/key", "src/x", ".envrc", ".git/config"], "x"))
    write(home, dict.fromkeys([".ssh/id", "notes", ".pyenv/python", "lent/a", "shared/a"], "x"))
    write(home, dict.fromkeys(["state/db", "state/tmp/a", "state/caches/a"], "x"))
    return Confinement(
        roots=[root],
        home=home,
        scratch=home / "state",
        writable=True,
        read=[home / "lent"],
        write=[home / "shared"],
        tmp=home / "state/tmp",
        caches=home / "state/caches",
        protected=[root / ".git", root / ".envrc"],
        hidden=[root / ".env", root / "a/b/key", home / "state"],
    )


@pytest.fixture
def c(tmp_path):
    return confinement_in(tmp_path.resolve(), tmp_path.resolve() / "work")


def read(c, port=None):
    return Reader(Profile(c, {"HOME": str(c.home)}, port).options)


def program(folder, script):
    write(folder, {"sandbox-exec": f"#!/bin/sh\n{script}\n"})
    (folder / "sandbox-exec").chmod(0o755)
    return folder / "sandbox-exec"


@pytest.mark.linux
@pytest.mark.parametrize("writable", [True, False])
def test_it_grants_what_bubblewrap_would_mount(c, writable):
    from agentls.sandbox.linux.caches import Caches
    from agentls.sandbox.linux.mounts import Mounts

    c = replace(c, writable=writable, write=c.write * writable, tmp=None, caches=None)
    caches = Caches(None, overlay=False, writable=False)
    mounts = dict(Mounts(c, {"HOME": str(c.home)}, caches, overlay=False).in_order())
    profile, kinds = read(c), set()
    for file in [Path("/usr/bin/env"), *filter(Path.is_file, c.home.rglob("*"))]:
        kind = next((mounts[p].kind for p in (file, *file.parents) if p in mounts), "read")
        if kind == "private" and file.is_relative_to(c.roots[0]):
            kind = "write"  # An anchor, which the root's own mount covers again.
        kinds.add(kind)
        assert profile.allows(READ, file) == (kind in ("read", "write")), file
        assert profile.allows(WRITE, file) == (kind == "write"), file
    assert kinds >= {"read", "hide", "private"} and ("write" in kinds) == writable


def test_nothing_closed_can_be_linked_cloned_moved_or_made_anew(c):
    profile, root = read(c), c.roots[0]
    for operation in ("file-link", "file-clone", RENAME):
        assert not profile.allows(operation, root / ".env")
    assert not any(profile.allows(RENAME, p) for p in (root, root / "a", root / "a/b", c.tmp))
    assert not profile.allows("file-link", "/usr/bin/env")
    for name in (".agentls", "src/.GIT/hooks/a", ".AgentL\u017f/a"):
        assert not profile.allows("file-write-create", root / name)
    for path in (root / "src", root / ".gitignore", root / ".github/a", c.tmp / "a/.git/HEAD"):
        assert profile.allows(RENAME, path)
    assert profile.allows(WRITE, c.caches / "a")
    assert not read(replace(c, writable=False)).allows(WRITE, c.caches / "a")


def test_no_name_changes_the_text_of_the_profile(tmp_path):
    texts = set()
    for number, name in enumerate(["plain", *HOSTILE]):
        home = tmp_path.resolve() / str(number) / name
        c = confinement_in(home, root := home / name)
        profile = read(replace(c, hidden=[*c.hidden, root / name]))
        texts.add(profile.text)
        assert profile.allows(WRITE, root / "src/x") and profile.allows(READ, root / f"{name}2")
        assert not any(
            profile.allows(READ, p) for p in (root / name, root / ".env", home / "notes")
        )
    assert len(texts) == 1


def test_what_no_rule_can_hold_stops_the_command(c):
    with pytest.raises(SandboxError, match="1023 bytes"):
        read(replace(c, hidden=[c.roots[0].joinpath(*["é" * 100] * 6)]))
    with pytest.raises(SandboxError, match="denies their folder"):
        read(replace(c, hidden=[c.roots[0] / str(n) for n in range(MAX_PATHS)]))


def test_the_only_way_out_is_the_proxys_port(c):
    listed, free = read(replace(c, network="listed"), 4000), read(replace(c, network="all"))
    assert listed.allows("network-outbound", "localhost:4000")
    for target in ("localhost:4001", "example.invalid:4000", "/private/var/run/mDNSResponder"):
        assert not listed.allows("network-outbound", target)
        assert free.allows("network-outbound", target)
    assert not listed.allows("network-bind", "localhost:8000")
    assert not free.allows("network-outbound", c.scratch / "socket")


async def run(sandbox, c, script, env=None):
    with tempfile.TemporaryFile() as output:
        command = Invocation([sys.executable, "-c", script], env or {}, output.fileno())
        async with sandbox.spawn(command, c) as tree:
            await tree.wait()
        output.seek(0)
        return output.read().decode()


async def test_a_command_gets_private_folders_and_a_proxy_that_needs_its_token(c, tmp_path):
    async def permit(target, behind=None):
        raise Refused("asked")

    script = """
import json, os, re, urllib.request as u
def status(proxy):
    try:
        u.build_opener(u.ProxyHandler({"http": proxy})).open("http://localhost:1/")
    except u.HTTPError as error:
        return error.code
url = os.environ["http_proxy"]
print(json.dumps([status(url), status(re.sub("//.*@", "//", url)), dict(os.environ)]))"""
    c = replace(c, network="listed", proxy=Proxy(SimpleNamespace(permit=permit), {}))
    sandbox = Seatbelt(program(tmp_path, ENFORCES_NOTHING))
    said = await run(sandbox, c, script, {"DYLD_INSERT_LIBRARIES": "x", "AGENTLS_HOME": "x"})
    with_token, without, env = json.loads(said)
    assert (with_token, without) == (403, 407)
    assert (env["TMPDIR"], env["UV_CACHE_DIR"]) == (str(c.tmp), str(c.caches / "uv"))
    assert not {"DYLD_INSERT_LIBRARIES", "AGENTLS_HOME"} & env.keys()


async def test_what_it_cannot_enforce_does_not_run(c, tmp_path):
    sandbox = Seatbelt(program(tmp_path, ENFORCES_NOTHING))
    for change in ({"layers": {c.roots[0]: c.tmp}}, {"allowance": Allowance(memory=2**20)}):
        with pytest.raises(SandboxError, match="cannot"):
            await run(sandbox, replace(c, **change), "open('ran', 'w')")
    assert not (c.roots[0] / "ran").exists()


def policy_with(sandbox, ws, preset, draft=None):
    config = ConfigLoader(locate({"HOME": str(ws.parent / "home")}), []).load(ws)
    files = SimpleNamespace(
        roots=[ws], draft=draft, scratch=None, show=str, is_secret=None, names=None
    )
    profile = AgentProfile.model_validate({"policy": preset, "enable": ["run_command"]})
    return Policy([profile], config, files, sandbox, "auto", "auto")


async def test_a_sandbox_that_fails_its_trial_is_never_used(ws, c, tmp_path):
    works = [word for words in trial.MUST_WORK.values() for word in words]
    leaks = [word for words in trial.MUST_FAIL.values() for word in words]
    failing = [ENFORCES_NOTHING, "exit 65", "echo ended", f"echo {' '.join(works)}"]
    failing += [f"echo {' '.join(works)} {leak} ended" for leak in leaks[::4]]
    programs = [program(tmp_path / str(n), script) for n, script in enumerate(failing)]
    found = await asyncio.gather(*map(probe_seatbelt, [*programs, tmp_path / "absent"]))
    command = Access("run_command", "command", "Run make", command="make")
    for sandbox in found:
        policy = policy_with(sandbox, ws, "workspace_only")
        verdict = await policy.judge(command, [])
        assert (verdict.action, verdict.needs_person, policy.mounts()) == ("ask", True, False)
        assert "Seatbelt" in verdict.reason
        assert (await policy_with(sandbox, ws, "read_only").judge(command, [])).action == "deny"
        with pytest.raises(SandboxError):
            await run(sandbox, c, "")
    assert all(claim in found[0].problem for claim in trial.MUST_FAIL)
    assert not any(claim in found[0].problem for claim in trial.MUST_WORK)

    passed = await probe_seatbelt(program(tmp_path, f"echo {' '.join(works)} ended"))
    assert (await policy_with(passed, ws, "workspace_only").judge(command, [])).action == "allow"
    in_draft = await policy_with(passed, ws, "workspace_only", draft=True).judge(command, [])
    assert in_draft.action == "deny" and "needs Linux" in in_draft.reason


def test_the_trial_judges_every_attempt(monkeypatch):
    from agentls.sandbox.macos.attempts import attempts

    monkeypatch.setenv("http_proxy", "http://127.0.0.1:1")
    judged = [w for words in (trial.MUST_WORK | trial.MUST_FAIL).values() for w in words]
    assert sorted(judged) == sorted(attempts(0, 0, 0))
