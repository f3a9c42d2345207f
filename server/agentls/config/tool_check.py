"""Finds the rules, hooks and tool lists that name no tool: each is a restriction that is lost."""

from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from typing import NamedTuple

from agentls.config.formats.document import Document, Location, suggest
from agentls.config.profile import Profile
from agentls.config.settings import Settings
from agentls_protocol.configuration import ConfigProblem


class UnknownTool(NamedTuple):
    pattern: str
    document: Document
    problem: ConfigProblem


def unknown_tools(
    document: Document, owner: Profile | Settings, tools: Collection[str], servers: Collection[str]
) -> list[UnknownTool]:
    return [
        UnknownTool(pattern, document, document.problem(at, message))
        for at, pattern in _patterns(owner)
        if (message := why_unknown(pattern, tools, servers))
    ]


def why_unknown(pattern: str, tools: Collection[str], servers: Collection[str]) -> str | None:
    server, slash, _ = pattern.partition("/")
    if slash and not names_any(server, servers) and server != "*":
        return f"No MCP server is named `{server}`.{suggest(server, servers)}"
    if not slash and not names_any(pattern, tools) and pattern != "*":
        hint = suggest(pattern, [*tools, *(f"{name}/*" for name in servers)])
        return f"No tool is named `{pattern}`.{hint}"
    return None


def mcp_restrictions(owner: Profile | Settings, server: str) -> Iterator[tuple[Location, str]]:
    """The patterns that restrict some of a server's tools, which are known only once it runs."""
    for at, pattern in _patterns(owner):
        restricts = at[0] in ("hooks", "disable") or at[-1] in ("deny", "ask")
        if restricts and pattern.startswith(f"{server}/") and pattern != f"{server}/*":
            yield at, pattern


def names_any(pattern: str, names: Collection[str]) -> bool:
    return pattern in names or any(fnmatchcase(name, pattern) for name in names)


def _patterns(owner: Profile | Settings) -> Iterator[tuple[Location, str]]:
    for number, rule in enumerate(owner.rules):
        yield ("rules", number, rule.action), rule.tool
    for number, hook in enumerate(owner.hooks):
        for pattern in hook.tool.split("|") if hook.tool else ():
            yield ("hooks", number, "tool"), pattern.strip()
    for key in ("tools", "enable", "disable"):
        for number, pattern in enumerate(getattr(owner, key, None) or ()):
            yield (key, number), pattern
