"""Secret files, withheld variables and folders that a person lets commands use."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.policy.access import Access, Remembered, Verdict
from agentls.policy.outside import opened_folders
from agentls.workspace.disk.paths import relative

_VARIABLE = "$"


@dataclass(frozen=True, slots=True)
class Lent:
    files: frozenset[Path] = frozenset()
    variables: frozenset[str] = frozenset()
    folders: frozenset[Path] = frozenset()

    @classmethod
    def of(cls, access: Access, grants: Sequence[Remembered], workspace: Path) -> "Lent":
        """What a call that was allowed has asked for, and what earlier answers cover."""
        names = [grant.path for grant in grants if grant.tool == access.tool and grant.path]
        files = (workspace / name for name in names if not name.startswith(_VARIABLE))
        variables = (name[1:] for name in names if name.startswith(_VARIABLE))
        return cls(
            frozenset((*access.secret_files, *files)),
            frozenset((*access.variables, *variables)),
            frozenset(opened_folders(grants)),
        )


def asks(access: Access, workspace: Path) -> Iterator[Verdict]:
    names = [relative(path, workspace) or str(path) for path in access.secret_files]
    names = [f"./{name}" if name.startswith(_VARIABLE) else name for name in names]
    for name in (*names, *(_VARIABLE + variable for variable in access.variables)):
        reason = f"The command asks to use the secret {name}, which stays masked for the model."
        remember = (Remembered(access.tool, path=name),)
        yield Verdict("ask", reason, needs_person=True, remember=remember)
