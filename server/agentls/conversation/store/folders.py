"""Finds the agents of a folder that was renamed, moved or deleted, and files them under another."""

import os
import sqlite3
from pathlib import Path

from agentls.conversation.records import Spec, stored_path
from agentls.store.database import encode
from agentls_protocol.agents import LeftBehind

MAX_OFFERED = 10
_BY_WORKSPACE = ("agents", "approvals", "usage", "findings", "trigger_runs", "triggers")
"""Not `grants`: what was allowed in one folder is not allowed in another."""


def note_folder(connection: sqlite3.Connection, workspace: Path) -> None:
    if inode := _inode(workspace):
        row = (workspace.as_uri(), inode)
        connection.execute("INSERT OR REPLACE INTO folders VALUES (?, ?)", row)


def left_behind(connection: sqlite3.Connection, workspace: Path) -> list[LeftBehind]:
    """The folders that are gone and may have become this one, the likeliest first.

    For a workspace that has agents of its own, only one that had its inode.
    """
    has_agents = agents_in(connection, workspace, most=1)
    alike = "AND workspace IN (SELECT workspace FROM folders WHERE inode = :inode)"
    rows = connection.execute(
        f"""SELECT workspace, count(*), inode IS :inode AS same
        FROM agents LEFT JOIN folders USING (workspace)
        WHERE workspace != :here {alike if has_agents else ""}
        GROUP BY workspace ORDER BY same DESC, max(updated_at) DESC""",
        {"inode": _inode(workspace) or "", "here": workspace.as_uri()},
    )
    return [
        LeftBehind(workspace=uri, agents=count, same_folder=bool(same))
        for uri, count, same in rows.fetchall()
        if not os.path.isdir(stored_path(uri))
    ][:MAX_OFFERED]


def agents_in(connection: sqlite3.Connection, workspace: Path, most: int = -1) -> list[str]:
    select = "SELECT id FROM agents WHERE workspace = ? LIMIT ?"
    return [row[0] for row in connection.execute(select, (workspace.as_uri(), most))]


def refile(connection: sqlite3.Connection, old: Path, new: Path) -> None:
    names = {"old": old.as_uri(), "new": new.as_uri()}

    def moved(uri: str) -> str:
        path = stored_path(uri)
        return (new / path.relative_to(old)).as_uri() if path.is_relative_to(old) else uri

    def moved_spec(text: str) -> str:
        spec = Spec.model_validate_json(text)
        spec.roots = [moved(root) for root in spec.roots]
        spec.config_dir = spec.config_dir and moved(spec.config_dir)
        return encode(spec.to_json())

    connection.create_function("moved", 1, moved)
    connection.create_function("moved_spec", 1, moved_spec)
    for statement in (
        "UPDATE agents SET spec = moved_spec(spec), version = version + 1 WHERE workspace = :old",
        "UPDATE findings SET uri = moved(uri) WHERE workspace = :old",
        *(
            f"UPDATE OR IGNORE {t} SET workspace = :new WHERE workspace = :old"
            for t in _BY_WORKSPACE
        ),
        "UPDATE OR IGNORE state SET owner = :new WHERE owner = :old",
        "DELETE FROM grants WHERE workspace = :old",
        "DELETE FROM folders WHERE workspace = :old",
    ):
        connection.execute(statement, names)
    note_folder(connection, new)


def _inode(folder: Path) -> str | None:
    try:
        return str(folder.stat().st_ino)
    except OSError:
        return None
