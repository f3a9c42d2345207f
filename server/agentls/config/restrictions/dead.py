"""Finds the restrictions that no reading lets match. Each is an error, so no agent runs without."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from agentls.config.formats.document import Document, Location
from agentls.config.profile import Profile, Rule
from agentls.config.restrictions.readings import command_readings, host_readings, split_glob
from agentls.config.settings import Settings
from agentls_protocol.configuration import ConfigProblem

MAX_ALTERNATIVES = 200
"""Of one glob's braces."""

_TAKES_A_PATH = re.compile(
    r"\*|\w+_(file|dir|patch|draft|skill|image|diagnostics|definition|refer\w+)"
)
_GLOB_FAULTS = {
    r"^!": "starts with `!`, but there is no negation",
    r"^\^|\$$|\.[*+]\\\.|^\(.*\|.*\)$": "is a regular expression; write a glob, such as `*.pem`",
    r"^[A-Za-z]:[/\\]": "starts with a drive's letter",
    r"^(\$\{?[A-Z_]+\}?|%\w+%)(/|$)": "starts with a variable, which is not expanded",
    r"^[^{]*(?<!\\)\}|(?<!\\)\{[^}]*$": "has a brace with no partner",
    r"^/+$": "names no file; write `**` for all",
}
_COMMAND_FAULTS = {
    r"[&|;<>()`]": "is more than one plain command; give each command a rule",
    r"(^|\s)[^\s/]*[*?][^\s/]*(\s|$)|^\^": "has a wildcard; write just the command's first words",
    r"^\w+=": "starts with a variable; write just the command",
    r"(^|\s)[\u2010-\u2015\u2212]": "has a typographic dash; write `-` or `--`",
}
_HOST = re.compile(r"(\[[\da-f:.]+\]|[\w*?.-]+)(:\d+)?")


def report_dead(document: Document, owner: Profile | Settings) -> None:
    for at, pattern in _globs(owner):
        if fault := _glob_fault(pattern):
            document.report(at, f"`{pattern}` {fault}.")
    for number, rule in enumerate(owner.rules):
        for key, fault in _rule_faults(rule) if not rule.allow else ():
            document.report(("rules", number, key), f"`{getattr(rule, key)}` {fault}.")


def doubts(
    document: Document, owner: Profile | Settings, workspace: Path
) -> Iterator[ConfigProblem]:
    """A name may hold a space, so only the files can tell it from a list. These are warnings."""
    for at, pattern in _globs(owner):
        if len(words := pattern.split()) < 2 or re.search(r"[,;|\n]", pattern):
            continue
        if all("*" in word for word in words) or (
            any(os.path.lexists(workspace / word) for word in words)
            and not os.path.lexists(workspace / split_glob(pattern)[0])
        ):
            message = f"`{pattern}` is read as one name with spaces. Put commas between several."
            yield document.problem(at, message, "warning")


def _globs(owner: Profile | Settings) -> Iterator[tuple[Location, str]]:
    for number, rule in enumerate(owner.rules):
        if rule.path and not rule.allow:
            yield ("rules", number, "path"), rule.path
    for number, pattern in enumerate(owner.secrets if isinstance(owner, Settings) else ()):
        yield ("secrets", number), pattern


def _glob_fault(pattern: str) -> str | None:
    alternatives = 1
    for choices in re.findall(r"\{[^{}]*\}", pattern):
        span = re.fullmatch(r"\{(\d{1,9})\.\.(\d{1,9})\}", choices)
        alternatives *= abs(int(span[1]) - int(span[2])) + 1 if span else choices.count(",") + 1
    if alternatives > MAX_ALTERNATIVES:
        return f"has over {MAX_ALTERNATIVES} alternatives"
    mended = pattern.replace("$HOME", "~").replace("${HOME}", "~").replace("%USERPROFILE%", "~")
    return _fault(_GLOB_FAULTS, re.sub(r"^\$\{?PWD\}?", ".", mended))


def _rule_faults(rule: Rule) -> Iterator[tuple[str, str]]:
    if rule.path and not _TAKES_A_PATH.fullmatch(rule.tool):
        yield "path", f"cannot match, since {rule.tool} is not judged by a path"
    if rule.host and not all(map(_HOST.fullmatch, host_readings(rule.host) or [""])):
        yield "host", "is no host; write a name such as `example.com` or `*.example.com`"
    if rule.command:
        readings = command_readings(rule.command)
        for reading in readings[1:] or readings:
            if fault := _fault(_COMMAND_FAULTS, re.sub(r"""'[^']*'|"[^"]*"|\\.""", "x", reading)):
                yield "command", fault


def _fault(faults: dict[str, str], text: str) -> str | None:
    return next((fault for sign, fault in faults.items() if re.search(sign, text)), None)
