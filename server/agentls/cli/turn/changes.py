"""The diff that `--changes` adds to a prompt."""

import os
from pathlib import Path

from agentls.cli.terminal.screen import Screen
from agentls.config.loader import ConfigLoader
from agentls.config.locations import locate
from agentls.policy.places import closed_by_rules
from agentls.workspace.disk.paths import workspace_key
from agentls.workspace.search.git_changes import git_changes


def describe_changes(
    base: str | None, config_dir: str | None, profile: str | None, screen: Screen
) -> str:
    """Empty when nothing changed that the model may see."""
    root, locations = Path.cwd(), locate(os.environ)
    workspace = workspace_key(root, locations.home)
    chosen = Path(config_dir) if config_dir else None
    config = ConfigLoader(locations, ()).load(workspace, chosen)
    closed = closed_by_rules(config, profile or "", root)
    changes = git_changes(root, base, config.settings.secrets, closed, os.environ)
    if changes.secret:
        screen.warn(f"Secret or closed by a rule, and left out: {_some(changes.secret)}")
    if not changes.over_limit:
        return changes.diff
    rest = (
        f"These files changed too, but the diff has no room for them: {_some(changes.over_limit)}"
    )
    screen.warn(rest)
    return f"{changes.diff}\n{rest}"


def _some(paths: list[str], limit: int = 200) -> str:
    more = f" and {len(paths) - limit:,} more" if len(paths) > limit else ""
    return ", ".join(paths[:limit]) + more
