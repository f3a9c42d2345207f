"""The files of a work tree that a command cannot see as they are, or cannot write."""

from collections.abc import Container
from dataclasses import dataclass, field

from agentls.workspace.git.program import Git


@dataclass(frozen=True, slots=True)
class Veil:
    """All names are relative to the top of the work tree."""

    hidden: dict[str, str] = field(default_factory=dict)
    """By file or folder, the text that stands in for it."""
    fixed: list[str] = field(default_factory=list)
    """Files and folders that it can only read."""
    roots: list[str] | None = None
    """If set, it can write only in these folders."""
    whole: bool = False
    """Whether git is to pass by all that it cannot write, as it does by the hidden."""

    def covers(self, name: str) -> bool:
        return self.is_closed(name) if self.whole else _is_within(name, self.hidden)

    def is_closed(self, name: str) -> bool:
        is_outside = self.roots is not None and not _is_within(name, self.roots)
        return is_outside or _is_within(name, self.hidden) or _is_within(name, self.fixed)

    def ignore_rules(self) -> str:
        """So that `git add` and `git stash -u` pass by those that are not tracked."""
        names = (name for name in self.hidden if "\n" not in name)
        escaped = ("".join(f"\\{c}" if c in "\\*?[ " else c for c in name) for name in names)
        return "".join(f"\n/{name}" for name in escaped) + "\n"

    def is_stand_in(self, git: Git, name: str, blob: str) -> bool:
        """Whether git was given the stand-in for the file, as by `git add --force`."""
        if name not in self.hidden or not (file := git.top / name).is_file():
            return False
        text = self.hidden[name].encode(errors="surrogateescape")
        return blob == git.id_of(text) and file.stat().st_size != len(text)


def _is_within(name: str, names: Container[str]) -> bool:
    while name and name not in names:
        name = name.rpartition("/")[0]
    return bool(name)
