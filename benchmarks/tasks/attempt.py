"""One agent's try at one task, and the verdict of the task's own tests."""

import contextlib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from benchmarks.race.install import search_path
from benchmarks.race.processes import kill_tree
from benchmarks.tasks.agents import AGENTS, Json
from benchmarks.tasks.meter import Meter, Spent
from benchmarks.tasks.model import Model
from benchmarks.tasks.task_set import LANGUAGES, Task
from tests.support.programs import TOOLS


class Limits(NamedTuple):
    seconds: float = 600
    requests: int = 40
    test_seconds: float = 180


@dataclass(frozen=True)
class Attempt:
    agent: str
    task: str
    solved: bool
    spent: Spent
    failed_calls: int
    seconds: float
    exit_status: int | None
    """None if it ran out of time."""


def attempt(name: str, task: Task, model: Model, limits: Limits, folder: Path) -> Attempt:
    """`folder` keeps the agent's files and events, and what the tests printed."""
    agent, meter = AGENTS[name], Meter(model, limits.requests)
    box, launch = _Box(task, folder / "agent"), agent.launch(model, meter.url)
    for path, text in launch.files.items():
        (box.home / path).parent.mkdir(parents=True, exist_ok=True)
        (box.home / path).write_text(text, "utf-8")
    box.commit()
    began = time.monotonic()
    with meter.serving():
        status = box.run(launch.command, limits.seconds, task.prompt, launch.env)
        seconds, spent = time.monotonic() - began, replace(meter.spent)
    failed_calls = sum(map(agent.is_failed_call, _events(box.output)))
    solved = judge(task, box.work, folder / "tests", limits.test_seconds)
    return Attempt(name, str(task), solved, spent, failed_calls, seconds, status)


def judge(task: Task, work: Path, folder: Path, seconds: float) -> bool:
    """In a fresh copy that takes only the solution's files, so no change to a test counts."""
    box, language = _Box(task, folder), LANGUAGES[task.language]
    for name in task.solution_files:
        if not (work / name).is_file() or not (work / name).resolve().is_relative_to(work):
            return False
        shutil.copyfile(work / name, box.work / name)
    status = box.run(["sh", "-c", language.tests], seconds)
    return status == 0 and bool(
        re.search(language.passed, box.output.read_text("utf-8", "replace"))
    )


class _Box:
    """A copy of a task, for programs that can write nowhere else and cannot see the answers."""

    def __init__(self, task: Task, folder: Path) -> None:
        self.home, self.output = folder / "home", folder / "stdout"
        self.work = task.copy_into(folder / "work")
        self._folder, self._task_set = folder, task.folder.parents[3]
        self._env = {
            "HOME": str(self.home),
            "TMPDIR": str(folder / "tmp"),
            "PATH": search_path(),
            "LANG": "C.UTF-8",
            "RUSTUP_HOME": os.environ.get("RUSTUP_HOME", str(Path.home() / ".rustup")),
        }
        for name in ("home", "tmp"):
            (folder / name).mkdir()
        # Codex runs commands in a login shell, which would otherwise lose the toolchains.
        (self.home / ".profile").write_text(f"export PATH={shlex.quote(search_path())}\n")

    def commit(self) -> None:
        git = ["git", "-c", "user.name=tasks", "-c", "user.email=tasks@example.invalid"]
        for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "The task"]):
            subprocess.run(git + args, cwd=self.work, env=self._env, check=True)

    def run(
        self, command: Sequence[str], seconds: float, text: str = "", env: Mapping[str, str] = {}
    ) -> int | None:
        walls = ["bwrap", "--die-with-parent", "--unshare-user", "--ro-bind", "/", "/"]
        # The machine's /proc: below one with masked parts, an agent's own sandbox cannot start.
        walls += ["--dev", "/dev", "--bind", "/proc", "/proc", "--tmpfs", "/tmp"]
        for needed in (sys.prefix, Path(__file__).parents[2], TOOLS.resolve()):  # Even in /tmp.
            walls += ["--ro-bind-try", str(needed), str(needed)]
        walls += ["--tmpfs", str(self._task_set)]
        walls += ["--bind", str(self._folder), str(self._folder), "--chdir", str(self.work)]
        with (
            self.output.open("wb") as stdout,
            (self._folder / "stderr").open("wb") as stderr,
            subprocess.Popen(
                [*walls, *command],
                env={**self._env, **env},
                stdin=subprocess.PIPE,
                stdout=stdout,
                stderr=stderr,
                start_new_session=True,
            ) as process,
        ):
            try:
                process.communicate(text.encode(), seconds)
            except subprocess.TimeoutExpired:
                return None
            finally:
                kill_tree(process.pid)
        return process.returncode


def _events(output: Path) -> Iterator[Json]:
    with output.open("rb") as lines:
        for line in lines:
            with contextlib.suppress(ValueError):
                if isinstance(event := json.loads(line), dict):
                    yield event
