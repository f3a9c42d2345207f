"""The rules that apply to one profile, and how they rank."""

import re
import shlex
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase

from agentls.config.loader import Configuration
from agentls.config.profile import Action, Profile
from agentls.config.restrictions.readings import command_readings, host_readings
from agentls.policy.offers import JOB_TOOLS
from agentls.policy.shell.parse import Words

STRICTNESS: dict[Action, int] = {"allow": 0, "ask": 1, "deny": 2}


@dataclass(frozen=True, slots=True)
class Ruling:
    """A rule, in the form that ranking and matching need."""

    action: Action
    tool: str
    by_user: bool
    path: str | None = None
    command: str | None = None
    host: str | None = None

    @property
    def specific(self) -> bool:
        return (self.path, self.command, self.host) != (None, None, None)

    @property
    def rank(self) -> int:
        return 0 if self.tool == "*" else 1 if self.tool.endswith("/*") else 2

    @property
    def prefixes(self) -> list[Words]:
        command, found = self.command or "", []
        for reading in (command,) if self.action == "allow" else command_readings(command):
            with suppress(ValueError):
                found.append(tuple(shlex.split(reading)))
        return found

    def names(self, tool: str) -> bool:
        """Job tools follow run_command, so no wildcard names them."""
        wildcard = self.rank < 2 and tool not in JOB_TOOLS
        return tool == self.tool or (wildcard and tool.startswith(self.tool[:-1]))

    def hides(self, tool: str) -> bool:
        """Whether the tool must leave out the paths that this names."""
        return self.path is not None and (
            (self.action == "deny" and (self.names(tool) or self.names("view_file")))
            or (self.action == "ask" and self.names("view_file") and tool == "search_dir")
        )

    def names_host(self, host: str) -> bool:
        pattern, host = (name.strip().casefold().rstrip(".") for name in (self.host or "", host))
        if self.action != "allow":
            forms = {host.replace(".:", ":"), re.sub(r"\.?:\d+$", "", host)}
            globs = [glob.replace("[", "[[]") for glob in host_readings(pattern)]
            return any(fnmatchcase(form, glob) for form in forms for glob in globs)
        if pattern.startswith("*.") or pattern == "*":
            return host.endswith(pattern[1:])
        return host == pattern

    def __str__(self) -> str:
        details = {"path": self.path, "command": self.command, "host": self.host}
        named = "".join(f", {key}: {value}" for key, value in details.items() if value)
        return f"{{{self.action}: {self.tool}{named}}}"


def rulings_of(profile: Profile, config: Configuration) -> list[Ruling]:
    return [
        Ruling(rule.action, rule.tool, rule.source == "user", rule.path, rule.command, rule.host)
        for rule in (*config.user_rules, *config.project_rules, *profile.rules)
    ]


def winner(rulings: Sequence[Ruling], matches: Callable[[Ruling], bool]) -> Ruling | None:
    """The rule that decides, among those that match."""
    matching = [ruling for ruling in rulings if matches(ruling)]
    for ruling in matching:
        if ruling.action == "deny" and ruling.specific:
            return ruling
    users = _best([ruling for ruling in matching if ruling.by_user])
    return users if users and users.action == "deny" else _best(matching)


def _best(rulings: Sequence[Ruling]) -> Ruling | None:
    return max(rulings, key=lambda r: (r.rank, STRICTNESS[r.action], r.specific), default=None)
