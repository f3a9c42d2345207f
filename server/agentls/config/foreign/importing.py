"""What `agentls import` would copy from the user's settings of other tools. Blocking."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from agentls.config.disk import BadFile, Disk
from agentls.config.foreign.files import File, find_files
from agentls.config.foreign.permissions import tools_of, translate
from agentls.config.foreign.settings import read_settings
from agentls.config.foreign.table import ONLY_IMPORTED, PLACES
from agentls.config.profile import MAX_SERVERS, Action, McpServer, Rule
from agentls.config.settings import Settings

MAX_FILE_BYTES = 64 * 2**20
"""Claude Code keeps its history beside its servers."""


@dataclass
class Offer:
    """What one file has that the user's own settings lack. Its notes say what is left out."""

    file: File
    servers: dict[str, McpServer] = field(default_factory=dict)
    rules: list[Rule] = field(default_factory=list)


def find_offers(home: Path, own: Settings) -> list[Offer]:
    places = [*ONLY_IMPORTED, *(place for place in PLACES if place.kind == "settings")]
    servers, rules = dict(own.mcp_servers), list(own.rules)
    offers = [Offer(file) for file in find_files(Disk(), places, home, is_users=True)]
    for offer in offers:
        with offer.file.reading():
            _fill(offer, servers, rules)
    return offers


def _fill(offer: Offer, servers: dict[str, McpServer], rules: list[Rule]) -> None:
    file = offer.file
    settings = read_settings(file, _text(file.path))
    for name, server in settings.servers.items():
        if name in servers:
            if servers[name] != server:
                file.notes.append(f"The server {name} is left out: another has that name.")
        elif len(servers) >= MAX_SERVERS:
            file.flaw(f"The server {name} is left out: there may be {MAX_SERVERS} in all.")
        else:
            servers[name] = offer.servers[name] = server
    offer.rules += (new := [r for r in _rules(settings.permissions, file) if r not in rules])
    rules += new
    if settings.unheeded:
        file.flaw(f"Not copied: {', '.join(settings.unheeded)}.")
    for folder in settings.folders_with_servers:
        file.notes.append(f"The servers that are only for {folder} belong in its .mcp.json.")


def _rules(permissions: Mapping[Action, Sequence[str]], file: File) -> list[Rule]:
    """An `allow` is left out where a `deny` or an `ask` that narrowed it cannot come along."""
    rules: list[Rule] = []
    unguarded: set[str] = set()
    for action, entries in permissions.items():
        translated = translate(action, entries, file)
        rules += translated.rules
        if translated.lost:
            file.flaw(f"No rule here says exactly: {action} {', '.join(translated.lost)}.")
            if action != "allow":
                unguarded.update(*map(tools_of, translated.lost))
    too_wide = {r.allow for r in rules if r.allow in unguarded or (unguarded and r.allow == "*")}
    for tool in sorted(map(str, too_wide)):
        file.flaw(f"No allow for {tool} is copied, since what narrows it would be missing.")
    return [rule for rule in rules if rule.allow not in too_wide]


def _text(path: Path) -> str:
    try:
        if not path.is_file() or path.stat().st_size > MAX_FILE_BYTES:
            raise BadFile(f"It is no regular file of up to {MAX_FILE_BYTES // 2**20} MiB.")
        return path.read_text("utf-8-sig")
    except (OSError, UnicodeError) as error:
        raise BadFile(f"It cannot be read: {error}.") from None
