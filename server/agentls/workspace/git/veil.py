"""The files of a work tree that a command does not see as they are."""

from dataclasses import dataclass, field

from agentls.workspace.git.program import Git


@dataclass(frozen=True, slots=True)
class Veil:
    """All names are relative to the top of the work tree."""

    hidden: dict[str, str] = field(default_factory=dict)
    """By file or folder, the text that stands in for it."""
    only: list[str] | None = None
    """If set, the command finds nothing beside these folders."""

    def covers(self, name: str) -> bool:
        if self.only is not None and not any(name.startswith(f"{f}/") for f in self.only):
            return True
        while name and name not in self.hidden:
            name = name.rpartition("/")[0]
        return bool(name)

    def ignore_rules(self) -> str:
        """So that `git add` and `git stash -u` pass by those that are not tracked."""
        names = (name for name in self.hidden if "\n" not in name)
        escaped = ("".join(f"\\{c}" if c in "\\*?[ " else c for c in name) for name in names)
        return "".join(f"\n/{name}" for name in escaped) + "\n"

    def is_stand_in(self, git: Git, name: str, blob: str) -> bool:
        """Whether git was given the stand-in for the file, as by `git add --force`."""
        if name not in self.hidden or not (file := git.top / name).is_file():
            return False
        text = self.hidden[name].encode()
        return blob == git.id_of(text) and file.stat().st_size != len(text)
