"""The changes since a commit take a few runs of git, however many files there are."""

import shutil
import subprocess

from agentls.workspace.search.git_changes import git_changes
from tests.support.steps import write
from tests.support.user import clean_env


def test_many_files_with_odd_names_are_read_in_one_run(ws, tmp_path):
    names = [*(f"f{n}" for n in range(100)), "a b", 'q"\\\t', "é", "x b/y"]
    env = clean_env(tmp_path)

    def commit():
        for args in (["add", "."], ["commit", "-qm", "More"]):
            subprocess.run(["git", *args], cwd=ws, env=env, check=True)

    write(ws, dict.fromkeys([*names, "swapped"], "old\n"))
    commit()
    (ws / "swapped").unlink()
    write(ws, dict.fromkeys(names, "diff --git a/x b/x\n") | {"swapped/.env": "KEY=hidden\n"})
    subprocess.run(["git", "add", "."], cwd=ws, env=env, check=True)
    runs = tmp_path / "runs"
    write(tmp_path, {"bin/git": f'#!/bin/sh\necho >> {runs}\nexec {shutil.which("git")} "$@"\n'})
    (tmp_path / "bin/git").chmod(0o755)

    found = git_changes(ws, None, [], lambda _: False, env | {"PATH": str(tmp_path / "bin")})
    assert found.diff.count("\n+diff --git") == len(names)
    assert (found.secret, "hidden" in found.diff) == (["swapped/.env"], False)
    assert len(runs.read_text()) < 10


def test_changes_inside_submodules_are_shown_without_their_secrets(ws, tmp_path):
    env = clean_env(tmp_path)

    def commit(folder):
        for args in (["init", "-q"], ["add", "."], ["commit", "-qm", "More"]):
            subprocess.run(["git", *args], cwd=folder, env=env, check=True, capture_output=True)

    write(ws, dict.fromkeys(["lib/a", "lib/b", "lib/.env", "lib/in/c", "quiet/d"], "KEY=old\n"))
    for folder in ("lib/in", "lib", "quiet", "."):
        commit(ws / folder)
    write(ws, {"lib/a": "committed\n"})
    commit(ws / "lib")
    write(ws, {"lib/b": "edited\n", "lib/in/c": "nested\n", "quiet/new": "untracked\n"})
    write(ws, {"lib/.env": "KEY=hidden\n"})

    found = git_changes(ws, None, [], lambda _: False, env)
    for name in ("lib/a", "lib/b", "lib/in/c", "quiet/new"):
        assert f"+++ b/{name}\n" in found.diff and f"+{(ws / name).read_text()}" in found.diff
    assert (found.secret, "hidden" in found.diff) == (["lib/.env"], False)
