"""What each test needs of its machine. `pytest -m "not linux"` and the like select by these."""

import sys
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[1]
MET = {
    "posix": sys.platform != "win32",
    "linux": sys.platform == "linux",
    "macos": sys.platform == "darwin",
}
BY_PLACE = {
    "linux": (
        *("benchmarks", "daemon", "editors", "git", "vscode", "workspace", "unit/workspace"),
        "unit/policy/test_trial.py",
    ),
    "posix": (
        *("acp", "agents", "cli", "client", "examples", "extensions", "masking", "neovim"),
        *("policy", "release", "teams", "triggers", "unit/extensions", "unit/sandbox"),
    ),
    "macos": ("macos",),
}
"""Linux's use /proc, inotify or mounts. POSIX's use signals, terminals, links or shell scripts."""
BY_FIXTURE = {"sandbox": "linux"}


def needs_of(path):
    return [
        need
        for need, places in BY_PLACE.items()
        if any(path.is_relative_to(TESTS / place) for place in places)
    ]


def cannot_import(path):
    """Such tests import what other systems lack, so there they are not even collected."""
    return any(not MET[need] for need in needs_of(path) if need != "macos")


def mark(item):
    fixtures = getattr(item, "fixturenames", ())
    for need in (*needs_of(item.path), *(BY_FIXTURE[f] for f in BY_FIXTURE if f in fixtures)):
        item.add_marker(need)
    for need, met in MET.items():
        if not met and item.get_closest_marker(need):
            item.add_marker(pytest.mark.skip(f"needs {need}"))
