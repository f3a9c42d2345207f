"""Which hosts a confined command may connect to."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache

from publicsuffixlist import PublicSuffixList

from agentls.policy.access import Remembered, Verdict
from agentls.policy.layer import Layer
from agentls.policy.rules import Ruling
from agentls.policy.shell.sightings import sightings
from agentls.sandbox.proxy.addresses import WEB_PORTS, Reach, Target
from agentls.sandbox.sandbox import Network

TOOL = "run_command"
PACKAGE_MANAGERS = frozenset({
    "pip", "pip3", "uv", "uvx", "poetry", "pdm", "npm", "npx", "pnpm", "yarn", "bun", "cargo", "go",
    "gem", "bundle", "mvn", "mvnw", "gradle", "gradlew", "dotnet", "composer",
})  # fmt: skip
"""A registry spreads over several hosts of its domain, so a yes to one of these covers that."""
_STAKES = {
    "public": "A command that reaches {} can send it whatever the command can read.",
    "private": "{} is on a private network.",
    "link-local": "{} is a link-local address, where cloud machines keep their credentials.",
    "loopback": "{} is a service on your machine, outside the sandbox.",
}


def network_of(layers: Sequence[Layer]) -> Network:
    grants = [layer.profile.sandbox.network for layer in _confining(layers)]
    if any(grant is False for grant in grants):
        return "none"
    # Only the proxy can hold a command to a rule.
    ruled = grants and any(_restrictions(layer) for layer in layers)
    return "all" if all(grant is True for grant in grants) and not ruled else "listed"


def judge_host(
    layers: Sequence[Layer], host: str, command: str, grants: Sequence[Remembered]
) -> Iterator[Verdict]:
    """The verdicts other than `allow`."""
    for ruling in (ruling for layer in layers for ruling in _restrictions(layer)):
        if any(ruling.names_host(spelling) for spelling in _spellings(host)):
            if ruling.action == "deny":
                yield Verdict("deny", f"{host} is denied by the rule {ruling}.")
            else:
                yield Verdict("ask", f"The rule {ruling} asks for {host}.", needs_person=True)
    for layer in _confining(layers):
        granted = layer.profile.sandbox.network
        if granted is False:
            yield Verdict("deny", f"Under {layer.profile.name}, commands have no network.")
        elif not grants_host(granted, host):
            yield from _ask(host, command, grants)


def grants_host(granted: bool | Sequence[str], host: str) -> bool:
    """A wildcard never stands for this machine or for a private address."""
    if isinstance(granted, bool):
        return granted
    for pattern in granted:
        if pattern.startswith("*"):
            ruling = Ruling("allow", TOOL, by_user=True, host=re.sub(":(80|443)$", "", pattern))
            if ruling.names_host(host) and _reach(host) == "public":
                return True
        elif _canonical(pattern) == _canonical(host):
            return True
    return False


def more_hosts(old: bool | Sequence[str], new: bool | Sequence[str]) -> bool:
    """Even an empty list is more than `false`, since it lets a command ask."""
    if isinstance(old, bool) or isinstance(new, bool):
        return old is not True and new is not False
    return not all(host in old or grants_host(old, host) for host in new)


def _ask(host: str, command: str, grants: Sequence[Remembered]) -> Iterator[Verdict]:
    exact, reason = Remembered(TOOL, host=host), _STAKES[_reach(host)].format(host)
    domain = _domain(host)
    whole = Remembered(TOOL, host=f"*.{domain}")
    if exact in grants or (domain and whole in grants):
        return
    if domain and _installs(command):
        reason += f" A yes covers every host of {domain}."
        yield Verdict("ask", reason, needs_person=True, remember=(whole,))
    else:
        yield Verdict("ask", reason, needs_person=True, remember=(exact,))


def _domain(host: str) -> str | None:
    """The part of a public name that has one owner. None for an address or an unusual port."""
    target = Target.parse(host)
    if target.address or target.reach != "public" or target.port not in WEB_PORTS:
        return None
    domain: str | None = _suffixes().privatesuffix(target.name)
    return domain


@cache
def _suffixes() -> PublicSuffixList:
    return PublicSuffixList()


def _installs(command: str) -> bool:
    programs = ((w[2:] if w[1:2] == ("-m",) else w)[:1] for w in sightings(command))
    return any(os.path.basename(name) in PACKAGE_MANAGERS for one in programs for name in one)


def _confining(layers: Sequence[Layer]) -> list[Layer]:
    return [layer for layer in layers if layer.profile.policy != "allow_all"]


def _restrictions(layer: Layer) -> list[Ruling]:
    return [r for r in layer.rulings if r.host and r.action != "allow" and r.names(TOOL)]


def _spellings(host: str) -> list[str]:
    name, _, port = host.partition(":")
    return [host, f"127.0.0.1:{port}", f"[::1]:{port}"] if name == "localhost" else [host]


def _canonical(host: str) -> str:
    with suppress(ValueError):
        return Target.parse(host).host
    return host


def _reach(host: str) -> Reach:
    return Target.parse(host.replace("*", "any")).reach
