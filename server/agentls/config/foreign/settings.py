"""The MCP servers and the permissions in other tools' settings."""

import ast
import json
import re
import shlex
from collections.abc import Callable, Iterator
from itertools import islice, product
from typing import Any, NamedTuple

from agentls.config.disk import BadFile
from agentls.config.fields import MAX_ITEMS
from agentls.config.foreign.files import File, parse_toml
from agentls.config.foreign.table import GEMINI
from agentls.config.formats.document import Document
from agentls.config.formats.front_matter import Fields, as_list
from agentls.config.formats.mcp_json import parse_json, read_servers
from agentls.config.profile import Action, McpServer

_PERMISSIONS: dict[Action, tuple[str, ...]] = {
    "deny": ("permissions.deny", "tools.exclude", "excludeTools"),
    "ask": ("permissions.ask",),
    "allow": ("permissions.allow", "tools.allowed", "allowedTools"),
}
_SERVERS = ("mcpServers", "mcp_servers", "servers")
_OTHER_RESTRICTIONS = (
    *("hooks", "tools.core", "coreTools", "mcp.allowed", "disabledMcpjsonServers"),
    *("sandbox.filesystem.denyRead", "sandbox.filesystem.denyWrite"),
    "sandbox.network.deniedDomains",
)
_DECISIONS = {"forbidden": "deny", "prompt": "ask", "allow": "allow"}
_RENAMED = {"http_headers": "headers", "enabled_tools": "include", "tool_timeout_sec": "timeout"}


class ToolSettings(NamedTuple):
    servers: dict[str, McpServer]
    permissions: dict[Action, list[str]]
    unheeded: list[str]
    """Keys that may restrict their own tool, and have no effect here."""
    folders_with_servers: list[str]
    """Claude Code keeps the servers that are for one project with the user's own."""


def read_settings(file: File, text: str) -> ToolSettings:
    parsers: dict[str, Callable[[str], Any]] = {".toml": parse_toml, ".rules": _parse_rules}
    if not isinstance(data := parsers.get(file.path.suffix, parse_json)(text), dict):
        raise BadFile("Expected an object.")
    permissions = {
        action: [entry for key in keys for entry in as_list(_at(data, key))]
        for action, keys in _PERMISSIONS.items()
    }
    if sum(map(len, permissions.values())) > 10 * MAX_ITEMS:
        raise BadFile(f"There are more than {10 * MAX_ITEMS:,} permission entries.")
    unheeded = [key for key in _OTHER_RESTRICTIONS if _at(data, key)]
    folders = [name for name, one in _table(data.get("projects")) if _at(one, "mcpServers")]
    return ToolSettings(_servers(data, file), permissions, unheeded, folders)


def _servers(data: Fields, file: File) -> dict[str, McpServer]:
    table: Fields = next((data[key] for key in _SERVERS if isinstance(data.get(key), dict)), {})
    excluded = as_list(_at(data, "mcp.excluded"))
    servers: dict[str, McpServer] = {}
    for name, entry in table.items():
        if name in excluded:
            continue
        tidy = _tidy(entry, file) if isinstance(entry, dict) else entry
        text = json.dumps({"mcpServers": {name: tidy}}, default=str)
        if "${input:" in text:
            file.flaw(f"The server {name} is left out: only VS Code can fill in `${{input:…}}`.")
            continue
        document = Document(file.path)
        servers |= read_servers(document, text)
        for problem in document.problems:
            note = file.flaw if problem.severity == "error" else file.notes.append
            note(f"The server {name}: {problem.message}")
    return servers


def _tidy(given: Fields, file: File) -> Fields:
    entry = {_RENAMED.get(key, key): value for key, value in given.items()}
    entry.pop("startup_timeout_sec", None)  # `timeout` covers the start too.
    headers = {name: f"${{{one}}}" for name, one in _table(entry.pop("env_http_headers", 0))}
    if variable := entry.pop("bearer_token_env_var", None):
        headers["Authorization"] = f"Bearer ${{{variable}}}"
    passed = {name: f"${{{name}:-}}" for name in as_list(entry.pop("env_vars", None))}
    for key, more in (("headers", headers), ("env", passed)):
        if values := more | dict(_table(entry.get(key))):
            entry[key] = values
        if values and file.place.tool == GEMINI:
            entry[key] = {k: re.sub(r"\$(\w+)", r"${\1}", str(v)) for k, v in values.items()}
    if isinstance(entry.get("tools"), list):
        entry["include"] = entry.pop("tools")
    if entry.get("type") == "local":
        entry["type"] = "stdio"
    return entry


def _table(value: Any) -> list[tuple[str, Any]]:
    return list(value.items()) if isinstance(value, dict) else []


def _at(data: Any, key: str) -> Any:
    for part in key.split("."):
        data = data.get(part) if isinstance(data, dict) else None
    return data


def _parse_rules(text: str) -> Fields:
    """Codex's `prefix_rule(pattern=[...], decision=...)` is Starlark, which Python can parse."""
    permissions: dict[str, list[str]] = {action: [] for action in _DECISIONS.values()}
    try:
        for call in _prefix_rules(ast.parse(text)):
            given = {one.arg: ast.literal_eval(one.value) for one in call.keywords}
            choices = [[word] if isinstance(word, str) else word for word in given["pattern"]]
            permissions[_DECISIONS[given.get("decision", "allow")]] += [
                f"Shell({shlex.join(words)})" for words in islice(product(*choices), MAX_ITEMS)
            ]
    except (SyntaxError, ValueError, KeyError, TypeError, RecursionError, MemoryError):
        raise BadFile("Only `prefix_rule` calls with plain values can be read.") from None
    return {"permissions": permissions}


def _prefix_rules(module: ast.Module) -> Iterator[ast.Call]:
    for statement in module.body:
        match statement:
            case ast.Expr(ast.Call(ast.Name("prefix_rule"), []) as call):
                yield call
            case _:
                raise ValueError
