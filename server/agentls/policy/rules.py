"""The rules that apply to one profile, and how they rank."""

import shlex
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from agentls.config.loader import Configuration
from agentls.config.profile import Profile, Rule
from agentls.policy.shell import Words

Action = Literal["allow", "ask", "deny"]
STRICTNESS: dict[Action, int] = {"allow": 0, "ask": 1, "deny": 2}


@dataclass(frozen=True, slots=True)
class Ruling:
    """A rule, with what its rank depends on."""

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
    def prefix(self) -> Words:
        return tuple(shlex.split(self.command or ""))

    def names(self, tool: str) -> bool:
        return tool == self.tool or (self.rank < 2 and tool.startswith(self.tool[:-1]))

    def names_host(self, host: str) -> bool:
        pattern, host = (name.strip().casefold().rstrip(".") for name in (self.host or "", host))
        if self.action != "allow" and host.rpartition(":")[0].rstrip(".") == pattern:
            return True
        if pattern.startswith("*.") or pattern == "*":
            return host.endswith(pattern[1:])
        return host == pattern

    def __str__(self) -> str:
        details = {"path": self.path, "command": self.command, "host": self.host}
        named = "".join(f", {key}: {value}" for key, value in details.items() if value)
        return f"{{{self.action}: {self.tool}{named}}}"


def is_users(profile: Profile, config: Configuration) -> bool:
    return config.sources.get(profile.name) == "user"


def rulings_of(profile: Profile, config: Configuration) -> list[Ruling]:
    return [
        *_rulings(config.user_rules, by_user=True),
        *_rulings(config.project_rules, by_user=False),
        *_rulings(profile.rules, by_user=is_users(profile, config)),
    ]


def _rulings(rules: Iterable[Rule], *, by_user: bool) -> Iterable[Ruling]:
    for rule in rules:
        tools: dict[Action, str | None] = {"allow": rule.allow, "ask": rule.ask, "deny": rule.deny}
        for action, tool in tools.items():
            if tool is not None:
                yield Ruling(action, tool, by_user, rule.path, rule.command, rule.host)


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
