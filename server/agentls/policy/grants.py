"""What a remembered yes covers."""

import shlex
from collections.abc import Sequence
from dataclasses import replace

from agentls.policy.access import Remembered
from agentls.policy.shell.parse import Words
from agentls.policy.shell.programs import safe_prefix
from agentls.policy.shell.spellings import plainest, without_timeout
from agentls.system.display import clip

EXACTLY = "exactly: "
"""Marks a grant for one whole command. No prefix starts like this."""
_FILE_TOOLS = {
    "edit_file": "editing files",
    "create_file": "writing whole files",
    "move_file": "moving files",
    "delete_file": "deleting files",
}


def spell(words: Words) -> str:
    return shlex.join(words)


def for_part(tool: str, words: Words) -> Remembered:
    prefix = safe_prefix(without_timeout(words))
    if prefix is None or spell(prefix).startswith(EXACTLY):
        return for_line(tool, spell(words))
    return Remembered(tool, command=spell(prefix))


def for_line(tool: str, command: str) -> Remembered:
    return Remembered(tool, command=EXACTLY + command)


def covers(grants: Sequence[Remembered], wanted: Sequence[Remembered]) -> bool:
    """A grant covers the calls that would have made the same grant, in any usual spelling."""
    return bool(wanted) and set(map(_plainest, wanted)) <= set(map(_plainest, grants))


def is_prefix(grant: Remembered) -> bool:
    return grant.command is not None and not grant.command.startswith(EXACTLY)


def in_words(grants: Sequence[Remembered]) -> str:
    """To follow "Always allow"."""
    prefixes = [f"`{_plainest(grant).command}`" for grant in grants if is_prefix(grant)]
    phrases = [f"commands that start with {' or '.join(dict.fromkeys(prefixes))}"] * bool(prefixes)
    phrases += [_phrase(grant) for grant in grants if not is_prefix(grant)]
    return ", and ".join(dict.fromkeys(phrases))


def _phrase(grant: Remembered) -> str:
    if grant.command is not None:
        return f"exactly `{clip(' '.join(grant.command.removeprefix(EXACTLY).split()), 120)}`"
    if grant.host:
        return f"{'commands' if grant.tool == 'run_command' else grant.tool} to reach {grant.host}"
    if grant.path and grant.path.endswith("/"):
        return f"reading in {grant.path}"
    if grant.path:
        return f"{'commands' if grant.tool == 'run_command' else grant.tool} to use {grant.path}"
    return _FILE_TOOLS.get(grant.tool, f"every call of {grant.tool}")


def _plainest(grant: Remembered) -> Remembered:
    if not is_prefix(grant):
        return grant
    return replace(grant, command=spell(plainest(tuple(shlex.split(grant.command or "")))))
