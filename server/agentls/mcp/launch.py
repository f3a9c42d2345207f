"""How a configured server is reached, once its variables are filled in."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from agentls.config.configuration import Configuration
from agentls.config.formats.mcp_json import expand
from agentls.config.locations import expand_home
from agentls.config.profile import McpServer, OAuthClient, Profile
from agentls.config.scripts import server_words
from agentls.tools.base import ToolError
from agentls_protocol.system import ESSENTIAL_VARIABLES

_INHERITED = re.compile(
    r"HOME|PATH|USER|LOGNAME|SHELL|TERM|LANG|LC_\w+|TZ|TMPDIR|XDG_\w+_(HOME|DIRS?)"
    r"|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS|(?i:(https?|all|no)_proxy)"
    + "".join(f"|{name}" for name in ESSENTIAL_VARIABLES)
)


class TokenStore(NamedTuple):
    folder: Path
    hide: Callable[[str], None]
    """Has a secret masked from now on."""


@dataclass(frozen=True, slots=True)
class Launch:
    name: str
    transports: tuple[str, ...]
    """To try in order."""
    argv: list[str]
    cwd: Path
    env: dict[str, str]
    url: str
    headers: dict[str, str]
    oauth: OAuthClient
    timeout: float
    roots: tuple[Path, ...]

    @property
    def can_log_in(self) -> bool:
        """Not if the user has given credentials of their own."""
        given = "authorization" in map(str.lower, self.headers) or "@" in urlsplit(self.url).netloc
        return bool(self.url) and not given

    @property
    def key(self) -> str:
        """Agents whose launches have one key share a server."""
        return json.dumps([getattr(self, n) for n in self.__slots__], default=str, sort_keys=True)


def plan_launch(
    name: str,
    server: McpServer,
    config: Configuration,
    env: Mapping[str, str],
    roots: Sequence[Path],
) -> Launch:
    def fill(text: str) -> str:
        try:
            return expand(text, env, config.workspace, config.locations.home)
        except KeyError as unset:
            raise ToolError(f"the variable {unset.args[0]} is not set") from None

    def word(text: str) -> str:
        filled = fill(text)
        return str(expand_home(filled, config.locations.home)) if text[:2] == "~/" else filled

    url = fill(server.url or "")
    transports: tuple[str, ...] = (server.type or "stdio",)
    if server.url:
        try:
            parts = urlsplit(url)
        except ValueError as error:
            raise ToolError(f"its url is not valid: {error}") from None
        if parts.scheme not in ("http", "https"):
            raise ToolError("its url must start with http:// or https://")
        if not server.type:
            transports = ("sse", "http") if parts.path.endswith("/sse") else ("http", "sse")
    words = server_words(server.command, server.args) if server.command else []
    inherited = {name: value for name, value in env.items() if _INHERITED.fullmatch(name)}
    client = {key: fill(value) for key, value in server.oauth if isinstance(value, str)}
    return Launch(
        name=name,
        transports=transports,
        argv=[word(text) for text in words],
        cwd=config.workspace / word(server.cwd or "."),
        env=inherited | {name: fill(value) for name, value in server.env.items()},
        url=url,
        headers={name.strip(): fill(value).strip() for name, value in server.headers.items()},
        oauth=server.oauth.model_copy(update=client),
        timeout=server.timeout,
        roots=tuple(roots),
    )


def wanted_servers(profile: Profile, config: Configuration) -> dict[str, McpServer]:
    """Without those that could give the profile no tool, and so need not be started."""
    servers = config.settings.mcp_servers | profile.mcp_servers
    rules = (*profile.rules, *config.user_rules, *config.project_rules)
    lifted = [rule.tool for rule in rules if not rule.deny]

    def wanted(name: str) -> bool:
        def reach(globs: Sequence[str]) -> bool:
            return any(fnmatchcase(name, glob.partition("/")[0]) for glob in globs)

        return (
            (profile.policy != "read_only" or reach(lifted))
            and (profile.tools is None or reach([*profile.tools, *profile.enable]))
            and not {"*", "*/*", f"{name}/*"}.intersection(profile.disable)
        )

    return {name: server for name, server in servers.items() if wanted(name)}
