"""The `mcpServers` JSON that other agent tools use, and VS Code's `servers` form of it."""

import json
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agentls.config.disk import BadFile
from agentls.config.fields import snake
from agentls.config.formats.document import Document, Location, suggest
from agentls.config.profile import MAX_SERVERS, McpServer, OAuthClient

_STRING = r'"(?:[^"\\\n]|\\.)*+"?'
_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_TRAILING_COMMA = re.compile(rf"({_STRING})|,(?=\s*[\]}}])")
_KEY_OR_BRACKET = re.compile(rf"({_STRING})(\s*:)?|[\[\]{{}}\n]")
_VARIABLE = re.compile(r"\$\{(?:env:)?([^{}]+?)(?::-([^{}]*))?\}")
_SYNONYMS = {
    "transport": "type",
    "transport_type": "type",
    "http_url": "url",
    "server_url": "url",
    "include_tools": "include",
    "exclude_tools": "exclude",
    "disabled_tools": "exclude",
}


def parse_json(text: str) -> Any:
    """Comments and final commas are allowed."""
    text = _strict(text)
    try:
        return json.loads(text) if text.strip() else {}
    except json.JSONDecodeError as error:
        raise BadFile(f"Invalid JSON: {error.msg}.", error.lineno) from None
    except (RecursionError, ValueError):
        raise BadFile("Invalid JSON: a value is too deep or too long.") from None


def _strict(text: str) -> str:
    for pattern in (_COMMENT, _TRAILING_COMMA):
        text = pattern.sub(lambda match: match[1] or " " + "\n" * match[0].count("\n"), text)
    return text


def read_servers(document: Document, text: str) -> dict[str, McpServer]:
    """A broken entry is reported and left out; the others stay usable."""
    data = parse_json(text)
    document.lines = _key_lines(_strict(text))
    tables = {snake(key): value for key, value in data.items()} if isinstance(data, dict) else {}
    key = next((key for key in ("mcp_servers", "mcpservers") if key in tables), "servers")
    table = tables.get(key, None if data else {})
    if not isinstance(table, dict):
        raise BadFile("Expected an object with `mcpServers` or `servers`.")
    if len(table) > MAX_SERVERS:
        raise BadFile(f"There are more than {MAX_SERVERS} servers.")
    servers = {name: _server(document, entry, (key, name)) for name, entry in table.items()}
    # Rules write `server/tool`, so a server's name can hold neither a slash nor a glob.
    return {re.sub(r"[/*?\[]", "_", name): server for name, server in servers.items() if server}


def expand(text: str, env: Mapping[str, str], workspace: Path, home: Path) -> str:
    """Fill in `${VAR}`, `${VAR:-default}` and `${env:VAR}`. Raises KeyError for an unset one."""
    known = {"workspaceFolder": str(workspace), "userHome": str(home)}

    def value(match: re.Match[str]) -> str:
        name, default = match.groups()
        return known.get(name) or (env[name] if default is None else env.get(name) or default)

    return _VARIABLE.sub(value, text)


def _server(document: Document, entry: Any, at: Location) -> McpServer | None:
    if isinstance(entry, dict):
        given = {_SYNONYMS.get(snake(key), snake(key)): value for key, value in entry.items()}
        if given.pop("disabled", False) is True or given.pop("enabled", True) is False:
            return None
        entry = {key: value for key, value in given.items() if key in McpServer.model_fields}
        for key in sorted(given.keys() - entry.keys() - {"description"}):
            # Other tools' keys do no harm, but a misspelt `exclude` would offer too much.
            if hint := suggest(key, ("include", "exclude", "disabled")):
                document.report((*at, key), f"Unknown key `{key}`.{hint}")
                return None
            document.report((*at, key), f"`{key}` has no effect in agentls.", "warning")
        if isinstance(client := entry.pop("oauth", None), dict):
            known = OAuthClient.model_fields
            entry["oauth"] = {key: value for key, value in client.items() if snake(key) in known}
        if isinstance(entry.get("env"), dict):
            entry["env"] = {name: _text(value) for name, value in entry["env"].items()}
        if isinstance(entry.get("args"), list):
            entry["args"] = [_text(value) for value in entry["args"]]
        # Some tools count in seconds, others in milliseconds.
        if isinstance(entry.get("timeout"), int) and entry["timeout"] >= 1000:
            entry["timeout"] = f"{entry['timeout']}ms"
    return document.validate(McpServer, entry, at)


def _text(value: Any) -> Any:
    return json.dumps(value) if isinstance(value, int | float) else value


def _key_lines(text: str) -> dict[Location, int]:
    """The line of each key in valid JSON, which `json` does not tell."""
    lines: dict[Location, int] = {}
    path: list[str] = []
    seen: list[set[str]] = []
    line = 1
    for match in _KEY_OR_BRACKET.finditer(text):
        if match[2]:
            if (key := json.loads(match[1])) in seen[-1]:
                raise BadFile(f"`{key}` is given twice.", line)
            seen[-1].add(key)
            path[-1] = snake(key)
            lines.setdefault(tuple(path[:3]), line)
        elif match[0] in "[{":
            path.append("")
            seen.append(set())
        elif match[0] in "]}":
            del path[-1], seen[-1]
        line += match[0].count("\n")
    return lines
