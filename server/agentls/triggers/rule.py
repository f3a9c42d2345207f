"""One trigger of a profile, with the clients that it runs for, and the files that concern it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from agentls.config.configuration import Configuration
from agentls.config.profile import Profile, Trigger
from agentls.turn.client import Client
from agentls.workspace.disk.globs import compile_globs
from agentls.workspace.disk.paths import relative, root_of


@dataclass(frozen=True, slots=True)
class Rule:
    id: str
    trigger: Trigger
    profile: Profile
    config: Configuration
    client: Client
    """Whose environment a run uses."""
    roots: Sequence[Path]
    active: bool
    """An editor or `agentls watch` is attached. Otherwise it fires only by hand."""

    @property
    def watches_files(self) -> bool:
        return bool(self.trigger.files or self.trigger.contains)

    @property
    def globs(self) -> tuple[str, ...]:
        return tuple(self.trigger.files) or ("**",)

    @property
    def description(self) -> str:
        trigger, causes = self.trigger, []
        if self.watches_files:
            kinds = "changes" if len(set(trigger.changes)) == 3 else f"is {_or(trigger.changes)}"
            but = f" (but not {_or(trigger.exclude)})" if trigger.exclude else ""
            holding = f" and holds {trigger.contains}" if trigger.contains else ""
            causes.append(f"when {_or(trigger.files) or 'a file'}{but} {kinds}{holding}")
        if trigger.every:
            causes.append(f"every {duration(trigger.every)}")
        if trigger.diagnostics:
            causes.append(f"on a new {trigger.diagnostics}")
        return "; ".join(causes) or "by hand"

    def objection(self, path: Path) -> str | None:
        """Why the path is none of its concern."""
        name = relative(path, self.config.workspace)
        if not name or not root_of(path, self.roots):
            return "It lies outside the folders that the clients have opened."
        if not compile_globs(self.globs).match(name):
            return f"It does not match {_or(self.globs)}."
        for glob in self.trigger.exclude:
            if compile_globs((glob,)).match(name):
                return f"It is excluded by {glob}."
        return None


def triggers_of(config: Configuration) -> Iterator[tuple[str, Profile, Trigger]]:
    for name, profile in sorted(config.profiles.items()):
        for number, trigger in enumerate(profile.triggers, 1):
            yield f"{name}/{trigger.name or number}", profile, trigger


def profile_name(trigger_id: str) -> str:
    return trigger_id.partition("/")[0]


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if seconds % size == 0:
            return f"{seconds // size:.0f}{unit}"
    return f"{seconds:g}s"


def _or(words: Sequence[str]) -> str:
    return " or ".join(words)
