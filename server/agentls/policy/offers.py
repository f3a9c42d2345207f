"""Which tools a profile has, before any particular call is judged."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from agentls.config.profile import Profile
from agentls_protocol.events import ToolKind

POWERS: frozenset[ToolKind] = frozenset({"edit", "command", "network", "mcp"})
"""The kinds of tool that a child has only if its parent has them too."""
EDIT_TOOLS = ("create_file", "edit_file", "move_file", "delete_file")
JOB_TOOLS = frozenset({"read_job", "stop_job"})
"""They come and go with run_command."""


def lists(profile: Profile, tool: str) -> bool:
    """Whether `tools`, `enable` and `disable` leave the tool in."""
    if _among(tool, profile.disable):
        return False
    if profile.tools is not None:
        return asks_for(profile, tool) or chooses(profile.tools, tool)
    return True


def chooses(globs: Sequence[str], tool: str) -> bool:
    """Whoever may patch may also do each thing that a patch does."""
    return _among(tool, globs) or (tool in EDIT_TOOLS and "apply_patch" in globs)


def asks_for(profile: Profile, tool: str) -> bool:
    return _among(tool, profile.enable) or tool in (profile.tools or [])


def enables_commands(profile: Profile) -> bool:
    """Under read_only, by naming run_command in its tool lists or in a rule of its own."""
    return asks_for(profile, "run_command") or any(
        "run_command" in (rule.allow, rule.ask) for rule in profile.rules
    )


def _among(tool: str, globs: Sequence[str]) -> bool:
    return bool(globs) and any(fnmatchcase(tool, glob) for glob in globs)
