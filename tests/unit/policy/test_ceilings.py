"""Seeded properties of a policy under the ceilings of the agents that it came from."""

import random
from types import SimpleNamespace

import pytest

from agentls.config.loader import ConfigLoader
from agentls.config.locations import locate
from agentls.config.profile import Profile
from agentls.policy.access import Access
from agentls.policy.policy import Policy, widens
from agentls.workspace.commands.command_view import CommandView

SUBJECTS = [
    *({"tool": tool} for tool in ("*", "edit_file", "view_file", "run_command", "s/*", "s/t")),
    *({"tool": t, "path": p} for t in ("*", "edit_file", "view_file") for p in ("docs/**", ".env")),
    *({"tool": "run_command", "command": command} for command in ("git", "git push")),
    {"tool": "read_url", "host": "a.invalid"},
]
TOOLS = ["run_command", "edit_file", "read_url", "s/*"]


def random_rule(rng):
    subject = dict(rng.choice(SUBJECTS))
    return {rng.choice(["allow", "ask", "deny"]): subject.pop("tool"), **subject}


def random_profile(rng, like=None):
    data = {
        "policy": rng.choice(["read_only", "workspace_only", "allow_all"]),
        "rules": [random_rule(rng) for _ in range(rng.randrange(4))],
        "enable": rng.sample(["run_command"], rng.randrange(2)),
        "disable": rng.sample(TOOLS, rng.random() < 0.2),
        "tools": rng.sample(TOOLS, 2) if rng.random() < 0.2 else None,
        "sandbox": {"network": rng.random() < 0.3},
    }
    if like is None:
        return Profile.model_validate(data)
    key = rng.choice(list(data))
    fewer = like.rules[rng.randrange(2) :]
    return like.model_copy(update={"rules": fewer, key: getattr(Profile.model_validate(data), key)})


@pytest.fixture
def policy_of(ws):
    config = ConfigLoader(locate({"HOME": str(ws.parent / "home")}), []).load(ws)
    files = SimpleNamespace(
        roots=[ws],
        draft=None,
        repositories=[],
        linked=(),
        scratch=SimpleNamespace(tmp=None, caches=None, prepare=lambda: None, holds=lambda _: False),
        show=str,
        is_secret=lambda p: p.name == ".env",
        names=lambda p: {p.name},
    )
    sandbox = SimpleNamespace(program=None, problem=None)
    return lambda *profiles: Policy(profiles, config, files, sandbox, "auto")


@pytest.fixture
def freedom(ws):
    """For each of many calls: 0 denied, 1 needs a person, 2 asks, 3 runs."""
    paths = [ws / "a", ws / "docs/a", ws / ".env", ws / ".git/config", ws.parent / "out"]
    calls = [
        *(Access("view_file", "read", "", reads=(path,)) for path in paths),
        *(Access("edit_file", "edit", "", writes=(path,)) for path in paths),
        *(Access("run_command", "command", "", command=c) for c in ("git log", "git push", "$a")),
        Access("run_command", "command", "", command="git log", unsandboxed=True),
        Access("read_url", "network", "", host="a.invalid"),
        Access("s/t", "mcp", ""),
    ]

    async def measure(policy):
        verdicts = [await policy.judge(call, []) for call in calls]
        return [{"deny": 0, "ask": 2 - v.needs_person, "allow": 3}[v.action] for v in verdicts]

    return measure


async def test_a_chain_permits_no_more_than_any_of_its_profiles(policy_of, freedom):
    rng = random.Random(3)
    for _ in range(100):
        chain = [random_profile(rng) for _ in range(rng.randint(2, 3))]
        together = await freedom(policy_of(*chain))
        for profile in chain:
            alone = await freedom(policy_of(profile))
            assert all(a <= b for a, b in zip(together, alone, strict=True)), chain


async def test_a_profile_that_does_not_widen_permits_nothing_new(policy_of, freedom):
    rng, checked = random.Random(4), 0
    while checked < 200:
        old = random_profile(rng)
        new = random_profile(rng, like=old)
        if new != old and not widens([old], new):
            checked += 1
            before, after = await freedom(policy_of(old)), await freedom(policy_of(new))
            assert all(a <= b for a, b in zip(after, before, strict=True)), (old, new)


def test_a_command_gets_only_what_every_profile_grants(policy_of, out):
    (out / "inner").mkdir()
    child = Profile(policy="workspace_only", sandbox={"network": True, "write": [str(out)]})
    parent = Profile(policy="workspace_only", sandbox={"write": [str(out / "inner")]})
    confinement = policy_of(child, parent).confinement(CommandView())
    assert (confinement.network, confinement.write) == ("listed", [out / "inner"])
    confinement = policy_of(child, Profile(policy="read_only")).confinement(CommandView())
    assert (confinement.writable, confinement.write) == (False, [])
