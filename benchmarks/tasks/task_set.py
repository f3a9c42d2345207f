"""Tasks in the layout of Aider's polyglot benchmark, whose exercises are Exercism's."""

import json
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from tests.support.programs import TOOLS

SOURCE = "https://github.com/Aider-AI/polyglot-benchmark"
COMMIT = "7e0611e77b54e2dea774cdc0aa00cf9f7ed6144f"
_DOCUMENTS = ("introduction.md", "instructions.md", "instructions.append.md")
_ANSWERS = (".meta", ".approaches", ".articles", ".docs")


class Language(NamedTuple):
    program: str
    tests: str
    """A shell command."""
    passed: str
    """A pattern in its output, since a solution can itself exit with 0."""


LANGUAGES = {
    "python": Language("pytest", "python -m pytest -q", r"\d+ passed"),
    "go": Language("go", "go test ./...", r"(?m)^ok\s"),
    "rust": Language("cargo", "cargo test -- --include-ignored", r"result: ok\. [1-9]"),
    "cpp": Language(
        "cmake", "cmake -B build -DEXERCISM_RUN_ALL_TESTS=1 && make -C build", "All tests passed"
    ),
}


@dataclass(frozen=True)
class Task:
    folder: Path
    language: str

    def __str__(self) -> str:
        return f"{self.language}/{self.folder.name}"

    @property
    def solution_files(self) -> list[str]:
        settings = json.loads((self.folder / ".meta/config.json").read_text("utf-8"))
        return list(settings["files"]["solution"])

    @property
    def prompt(self) -> str:
        documents = (self.folder / ".docs" / name for name in _DOCUMENTS)
        text = "\n\n".join(path.read_text("utf-8").strip() for path in documents if path.exists())
        return (
            f"{text}\n\nImplement this in {', '.join(self.solution_files)}, keeping the names that "
            "are there. Changes to other files are discarded. Use only the standard library. "
            f"The tests run with `{LANGUAGES[self.language].tests}`."
        )

    def copy_into(self, parent: Path) -> Path:
        """Under its own name, which a CMake project reads."""
        copy = parent / self.folder.name
        shutil.copytree(self.folder, copy, ignore=shutil.ignore_patterns(*_ANSWERS))
        return copy


def find_tasks(root: Path, languages: Sequence[str], names: Sequence[str]) -> list[Task]:
    tasks = [
        Task(settings.parents[1], language)
        for language in dict.fromkeys(languages)
        for settings in sorted(root.glob(f"{language}/exercises/practice/*/.meta/config.json"))
    ]
    if not tasks:
        sys.exit(f"{root} holds no {languages[0]}/exercises/practice/NAME/.meta/config.json.")
    if unknown := set(names) - {task.folder.name for task in tasks}:
        sys.exit(f"No such task in {' or '.join(languages)}: {', '.join(sorted(unknown))}.")
    return [task for task in tasks if not names or task.folder.name in names]


def fetch() -> Path:
    folder = TOOLS.resolve() / "polyglot-benchmark"
    steps = [] if folder.exists() else [["clone", "-q", SOURCE, str(folder)]]
    for step in (*steps, ["-C", str(folder), "checkout", "-q", "--force", COMMIT]):
        if subprocess.run(["git", *step], stdout=sys.stderr).returncode:
            sys.exit(f"git could not fetch {SOURCE}. Name a copy of it with --set.")
    return folder
