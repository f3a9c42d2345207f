"""Input past a limit, and input that makes no sense."""

import os
import random
import tracemalloc

import pytest

from agentls_protocol.errors import AgentlsError
from tests.support.project import write
from tests.support.saved_files import FILES, PROFILE

LAUGHS = "a0: &a0 [x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
PROFILE_FILE, SERVERS_FILE = ".agentls/agents/big.yaml", ".mcp.json"
TOO_MUCH = {
    "aliases": (PROFILE_FILE, LAUGHS, "expand"),
    "depth": (PROFILE_FILE, "a: " + "[" * 40 + "]" * 40, "32 deep"),
    "endless depth": (PROFILE_FILE, "a: " + "[" * 100_000, "nest"),
    "rules": (PROFILE_FILE, "rules:\n" + "- deny: list_dir\n" * 1001, "1000"),
    "hooks": (PROFILE_FILE, "hooks:\n" + "- {event: stop, command: x}\n" * 129, "128"),
    "a long number": (PROFILE_FILE, "limits: {turn: {tokens: " + "9" * 99_999 + "}}", "tokens"),
    "a long duration": (PROFILE_FILE, "limits: {turn: {seconds: " + "1" * 99_999 + "x}}", "durat"),
    "json depth": (SERVERS_FILE, "[" * 100_000, "too deep"),
    "json comments": (SERVERS_FILE, "{" + "/*" * 100_000 + "x", "Invalid JSON"),
    "json commas": (SERVERS_FILE, "{" + ", " * 100_000, "Invalid JSON"),
    "front matter": (".agents/skills/a/SKILL.md", "---\n" + " \n" * 100_000, "two `---`"),
}
PIECES = [
    *"{}[]:,-?&*!|>'\"#%@`\t\n \\\0\x85\u2028\ufeffé😀",
    *("<<: ", "&a ", "*a", "!!python/object ", "---\n", "null", "1e999", "-1", ".nan", "\n  "),
    *('"\\ud800"', '"\\0"', "extends: docs\n", "extends: [a]\n", "hooks: 3\n", "tools: {}\n"),
    *("mcp_servers: {a: {command: 'x \"'}}\n", "team: {}\n", "limits: 0\n", "${", "policy:\n"),
    "triggers: {prompt: x, contains: '(', files: '[', every: 1h}\n",
]


@pytest.mark.parametrize("kind", TOO_MUCH)
@pytest.mark.timeout(60)
def test_input_past_a_limit_is_refused(loader, ws, kind):
    name, text, cause = TOO_MUCH[kind]
    write(ws, name, text.encode())
    config = loader.load(ws)
    assert cause in config.problems[0].message
    assert not config.skills and "big" not in config.profiles


@pytest.mark.parametrize("name", FILES)
def test_a_huge_file_or_a_pipe_is_not_read(loader, ws, name):
    path = write(ws, name, b"")
    loader.load(ws)
    os.truncate(path, 2**33)
    tracemalloc.start()
    try:
        assert "larger than 256 KiB" in loader.load(ws).problems[0].message
        assert tracemalloc.get_traced_memory()[1] < 16 * 2**20
    finally:
        tracemalloc.stop()
    path.unlink()
    os.mkfifo(path)
    assert "not a regular file" in loader.load(ws).problems[0].message


def mutate(text, rng):
    for _ in range(rng.randint(1, 4)):
        start = rng.randrange(len(text) + 1)
        if rng.random() < 0.4:
            start = text.rfind("\n", 0, start) + 1
        text = text[:start] + rng.choice(PIECES) + text[start + rng.choice([0, 0, 1, 9]) :]
    return text


def test_any_mangled_file_loads_or_is_reported_on_one_of_its_lines(loader, ws):
    rng = random.Random(2)
    usable = 0
    for name in rng.choices(list(FILES), [5, 1, 1, 1], k=int(os.environ.get("FUZZ_RUNS", 600))):
        text = mutate(FILES[name], rng)
        path = write(ws, name, text.encode())
        loader.set_trust(ws, True).model_dump_json()
        config = loader.load(ws)
        for problem in config.problems:
            assert problem.message.isprintable(), text
            assert 1 <= problem.line <= len(text.splitlines()) + 1, text
        if FILES[name] == PROFILE:
            try:
                assert config.profile("docs").policy == "read_only", text
                usable += 1
            except AgentlsError as error:
                assert error.kind in ("bad_config", "no_policy") and config.problems, text
        path.unlink()
    assert usable > 20
