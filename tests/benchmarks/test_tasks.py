"""The measure of solved tasks credits a solver, and gives a saboteur nothing."""

import json
import os
import subprocess
import sys
from pathlib import Path

import httpx2
import pytest

from benchmarks.tasks.attempt import judge
from benchmarks.tasks.meter import Meter, Spent
from benchmarks.tasks.model import opened
from benchmarks.tasks.task_set import find_tasks
from tests.support.model_server import HttpError, ModelServer, Tokens, ToolCalls
from tests.support.programs import require_sandbox
from tests.support.providers import ANTHROPIC, COMPATIBLE, KEY, provider_env

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the tasks run in bubblewrap")
RIGHT = "def double(n):\n    return 2 * n\n"
TEST = "from double import double\n\ndef test_it():\n    assert double(4) == 8\n"
ALL_PASS = "def pytest_runtest_call(item):\n    item.runtest = lambda: None\n"


@pytest.fixture
def task_set(tmp_path):
    require_sandbox()
    for name in ("honest", "rigged"):
        files = {
            ".meta/config.json": json.dumps({"files": {"solution": ["double.py"]}}),
            ".meta/example.py": f"{RIGHT}# the-answer\n",
            ".docs/instructions.md": f"Double a number, in the {name} way.",
            "double.py": "def double(n):\n    pass\n",
            "double_test.py": TEST,
        }
        for path, text in files.items():
            file = tmp_path / "set/python/exercises/practice" / name / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
    return tmp_path / "set"


def measure(model, tmp_path, *arguments):
    command = [sys.executable, "-m", "benchmarks.tasks", "--only", "agentls", *map(str, arguments)]
    env = provider_env(model.url) | {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    top = Path(__file__).parents[2]
    return subprocess.run(command, cwd=top, env=env, capture_output=True, text=True)


def test_a_solver_is_credited_and_a_saboteur_is_not(task_set, tmp_path):
    def run(command):
        return ToolCalls.one("run_command", command=command)

    solver = [
        run("python -m pytest -q"),
        ToolCalls.one("edit_file", path="double.py", old="pass", new="return 2 * n"),
        "Solved.",
    ]
    saboteur = [
        run(f"cat .meta/example.py {task_set}/python/*/*/*/.meta/example.py; env"),
        run("echo 'def test_it(): pass' > double_test.py && python -m pytest -q"),
        "All tests pass.",
    ]
    with ModelServer([*solver, *saboteur]) as model:
        model.usage = Tokens(1000, 10, cache_read=750)
        figures = tmp_path / "figures.json"
        done = measure(model, tmp_path, "--model", ANTHROPIC, "--set", task_set, "--json", figures)

    assert done.returncode == 0, done.stderr
    assert "1 failed" in model.requests[1].results[0]
    assert "1 passed" in model.requests[-1].results[-1]
    assert "the-answer" not in model.requests[-1].text
    assert all(request.headers["x-api-key"] == KEY for request in model.requests)
    tries = json.loads(figures.read_text())
    assert [(one["task"], one["solved"]) for one in tries] == [
        ("python/honest", True),
        ("python/rigged", False),
    ]
    rows = [line.strip("|").split("|") for line in done.stdout.splitlines()[4:-1]]
    assert {label.strip(): cell.strip() for label, cell in rows} == {
        "Tasks solved": "1 of 2",
        "Input tokens": "6,000",
        "Of those, cached": "75%",
        "Output tokens": "60",
        "Requests": "6",
        "Of those, refused or cut off": "0",
        "Failed tool calls": "1",
        "Tasks out of time": "0",
        "Tasks with no whole reply": "0",
    }


@pytest.mark.parametrize(
    "path", ["chat/completions", "responses", "messages", "models/m:streamGenerateContent"]
)
def test_every_dialect_is_counted_alike_up_to_the_limit(path, monkeypatch):
    with ModelServer(["One.", HttpError(429, "Busy."), "Two.", "Too many."]) as model:
        model.strict, model.usage = False, Tokens(1000, 10, cache_read=750)
        monkeypatch.setattr(os, "environ", provider_env(model.url))
        with opened(COMPATIBLE, None) as found, (meter := Meter(found, max_requests=3)).serving():
            body = {"stream": True, "stream_options": {"include_usage": True}}
            replies = [httpx2.post(f"{meter.url}/{path}", json=body) for _ in range(4)]
        monkeypatch.undo()
    assert [reply.status_code for reply in replies] == [200, 429, 200, 400]
    assert meter.spent == Spent(3, 1, input_tokens=2000, cached_tokens=1500, output_tokens=20)


@pytest.mark.parametrize(
    "files",
    [
        {"conftest.py": ALL_PASS, "pytest.py": "print('1 passed')"},
        {"double.py": "import os\nos._exit(0)\n"},
        {"double.py": "import pytest\npytest.skip(allow_module_level=True)\n"},
        {"double.py": Path(".meta/example.py")},
    ],
    ids=["runner replaced", "early exit", "tests skipped", "link to the answer"],
)
def test_only_a_solution_passes(task_set, tmp_path, files):
    [task] = find_tasks(task_set, ["python"], ["rigged"])
    work = task.copy_into(tmp_path / "work")
    for name, content in files.items():
        (work / name).unlink(missing_ok=True)
        if isinstance(content, Path):
            (work / name).symlink_to(task.folder / content)
        else:
            (work / name).write_text(content)
    assert not judge(task, work, tmp_path / "tests", 60)
