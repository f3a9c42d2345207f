import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.judged_calls import Agent
from tests.support.steps import write


@dataclass
class Git:
    """The user's git, outside the sandbox."""

    top: Path
    env: dict

    def __call__(self, line):
        done = subprocess.run(
            ["bash", "-ec", line], cwd=self.top, env=self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.rstrip()

    def subjects(self, name="HEAD"):
        return self(f"git log --format=%s {name}").split("\n")

    def status(self):
        return self("git status --porcelain")


@pytest.fixture
def git(ws, user):
    """With one commit."""
    write(ws, {"a.txt": "one\n", "src/b.txt": "b\n"})
    git = Git(ws, user.env)
    git("git add .; git commit -qm first")
    return git


@pytest.fixture
async def agent(sandbox, editor, model, git):
    return await Agent.create(editor, model)
