"""Runs git as a user would, with none of this machine's settings."""

import subprocess

from tests.support.user import clean_env


def git(folder, *args, input=None):
    return subprocess.run(
        ["git", *map(str, args)],
        cwd=folder,
        env=clean_env(folder),
        input=input,
        check=True,
        capture_output=True,
        text=True,
    ).stdout.strip()
