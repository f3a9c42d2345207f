"""Adds a server to an `mcp.json`, or takes one out. All else in the file stays."""

import json
import os
import shutil
import tempfile
from pathlib import Path

from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json

_TABLES = ("mcpServers", "mcp_servers", "servers")


def add_server(path: Path, name: str, entry: Json) -> None:
    data, table = _read(path)
    if name in table:
        raise AgentlsError("invalid_params", f"{path} has a server `{name}`. Remove that first.")
    table[name] = entry
    _write(path, data)


def remove_server(path: Path, name: str) -> bool:
    data, table = _read(path)
    if found := name in table:
        del table[name]
        _write(path, data)
    return found


def _read(path: Path) -> tuple[Json, Json]:
    try:
        data = json.loads((path.read_bytes().strip() if path.exists() else b"") or b"{}")
        table = data.setdefault(next((key for key in _TABLES if key in data), _TABLES[0]), {})
    except (ValueError, AttributeError, TypeError):
        table = None
    if not isinstance(table, dict):
        message = f"{path} has comments, which would be lost, or is not valid. Edit it by hand."
        raise AgentlsError("bad_config", message)
    return data, table


def _write(path: Path, data: Json) -> None:
    """A new file is for the user alone, since it may hold a key."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with open(descriptor, "w", encoding="utf-8") as file:
            file.write(json.dumps(data, indent=2, ensure_ascii=False) + "\n")
        if path.exists():
            shutil.copymode(path, temporary)
        os.replace(temporary, path)
    finally:
        Path(temporary).unlink(missing_ok=True)
