"""What a remembered yes covers."""

import shlex
from collections.abc import Sequence

from agentls.policy.access import Remembered
from agentls.policy.shell.parse import Words
from agentls.policy.shell.programs import safe_prefix

EXACTLY = "exactly: "
"""Marks a grant for one whole command. No prefix starts like this."""


def spell(words: Words) -> str:
    return shlex.join(words)


def for_part(tool: str, words: Words) -> Remembered:
    prefix = safe_prefix(words)
    if prefix is None or spell(prefix).startswith(EXACTLY):
        return for_line(tool, spell(words))
    return Remembered(tool, command=spell(prefix))


def for_line(tool: str, command: str) -> Remembered:
    return Remembered(tool, command=EXACTLY + command)


def covers(grants: Sequence[Remembered], wanted: Sequence[Remembered]) -> bool:
    """A grant covers exactly the calls that would have made the same grant."""
    return bool(wanted) and all(grant in grants for grant in wanted)
