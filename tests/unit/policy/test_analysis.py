"""The command analysis against real bash, where the only programs record their arguments."""

import random
import subprocess

import pytest

from agentls.policy.shell.parse import analyse
from agentls.policy.shell.programs import safe_prefix
from agentls.policy.shell.sightings import resembles, sightings

WORDS = ["aa", "bb", "x", "-f", "1", "2", "é", "😀", "a=b", "x~1", "'a; b'", '"c | d"', "''", "%"]
WORDS += [r'"a\|b"', r'"\.py$"', r'"\"; \\"']
JOINS = [" && ", " || ", " | ", "; ", "\n", " & ", " |& ", ";", "|", " &&\n"]
NOISE = [
    *"'\"\\`$#!~*?{}[]()<>&|;=\n\t\r \u00a0\u2028",
    *("$(bb)", "`bb`", "${x:-`bb`}", "${x#$(bb)}", "<(bb)", "\\\n", "\n\\", "$'\\x3b'", "{1..2}"),
    *(" > f", " >> f", " 2>&1", " >&2", " > /dev/null ", " &>/dev/null", " < /dev/null", " >&f"),
    *(" <<E\n`bb`\nE\n", " <<< x", "x=1 ", "time ", "! ", "if ", " # ", "[[ ", " == ", " =~ "),
]

# With no PATH, every program is "not found", so this function sees each one.
RECORDER = r"""
command_not_found_handle() { printf '%s\0' "$@" > "$LOG/$BASHPID"; return "$STATUS"; }
PATH=/nonexistent
number=0
while IFS= read -r -d '' line; do
  for STATUS in 0 1; do
    LOG=$1/$number
    (eval "$line"; wait) < /dev/null > /dev/null 2>&1
  done
  number=$((number + 1))
done
"""


def random_line(rng):
    parts = [
        " ".join(
            [rng.choice(["aa", "bb", "'aa'", 'b"b"']), *rng.choices(WORDS, k=rng.randrange(3))]
        )
        for _ in range(rng.randint(1, 3))
    ]
    line = parts[0] + "".join(rng.choice(JOINS) + part for part in parts[1:])
    for _ in range(rng.randint(1, 3)):
        at = rng.choice([len(line), rng.randint(0, len(line))])
        line = line[:at] + rng.choice(NOISE) + line[at:]
    return line


def check_against_bash(seed, count, folder):
    rng, understood = random.Random(seed), {}
    while len(understood) < count:
        line = random_line(rng)
        if (analysis := analyse(line)).obstacle is None:
            understood[line] = set(analysis.parts)
    cwd, logs = folder / "cwd", folder / "logs"
    for path in (cwd, *(logs / str(number) for number in range(count))):
        path.mkdir(parents=True)
    script = "".join(f"{line}\0" for line in understood).encode()
    argv = ["/bin/bash", "--norc", "-c", RECORDER, "bash", logs]
    subprocess.run(argv, input=script, cwd=cwd, env={"LANG": "C.UTF-8"}, check=True)
    exact = 0
    for number, (line, parts) in enumerate(understood.items()):
        records = [file.read_bytes().decode() for file in (logs / str(number)).iterdir()]
        ran = {tuple(record.split("\0")[:-1]) for record in records}
        assert ran <= parts, line
        exact += ran == parts
    assert not list(cwd.iterdir()), "an understood line wrote a file"
    assert exact > count * 0.8


def test_bash_runs_nothing_but_the_parts_of_an_understood_line(tmp_path):
    check_against_bash(seed=1, count=400, folder=tmp_path)


@pytest.mark.parametrize(
    "line",
    [
        "echo $(bb)",
        "echo `bb`",
        "cat <<E\n`bb`\nE",
        "echo ${x:-`bb`}",
        "echo a\n\\bb",
        "git > f push",
        "> f",
        "PATH=. ls",
        "echo *",
        "test -v 'a[$(bb)]'",
        "printf -v PATH .",
        "eval 'bb'",
        "echo 'open",
        "echo a\rbb",
        "",
    ],
)
def test_what_could_hide_a_command_or_a_write_is_not_understood(line):
    assert analyse(line).obstacle is not None


def test_everyday_lines_are_understood():
    line = "cd café && git diff HEAD~1 -- 'a << b' 2>&1 | head -n 5 >/dev/null"
    assert analyse(line).parts == (
        ("cd", "café"),
        ("git", "diff", "HEAD~1", "--", "a << b"),
        ("head", "-n", "5"),
    )


def test_p3_quoted_patterns_are_understood():
    line = r"""grep -e "a\|b" -e "\.py$" -e "say \"hi\"; \\" f"""
    assert analyse(line).parts == (
        ("grep", "-e", r"a\|b", "-e", r"\.py$", "-e", 'say "hi"; \\', "f"),
    )


@pytest.mark.parametrize(
    ("line", "seen"),
    [
        ("git push", True),
        ("/usr/bin/git -C sub push origin", True),
        ("ls; A='b c' git push", True),
        ("env -i timeout 5 git push", True),
        ("sh -c 'ls && git push'", True),
        ("echo $(git push)", True),
        ("cat <<E\n`git push`\nE", True),
        ("g'i't > f pu\\sh", True),
        ("git log push", False),
        ("echo git push", False),
    ],
)
def test_a_restricting_rule_is_read_generously(line, seen):
    assert any(resembles(words, ("git", "push")) for words in sightings(line)) == seen


@pytest.mark.parametrize(
    ("line", "prefix"),
    [
        ("pytest -x tests", "pytest"),
        ("git diff HEAD", "git diff"),
        ("npm run build", "npm run build"),
        ("python -m pytest -x", "python -m pytest"),
        ("uv run pytest -x", "uv run pytest"),
        ("python tool.py x", "python tool.py"),
        *[(line, None) for line in ("python -c x", "sh -c x", "env x", "git -c a=b log", "rm a")],
    ],
)
def test_a_grant_never_stands_for_any_command(line, prefix):
    assert safe_prefix(tuple(line.split())) == (prefix and tuple(prefix.split()))
