"""What import-linter cannot see of the server's shape."""

import re
from pathlib import Path

SERVER = Path(__file__).parents[2] / "server/agentls"
MODULES = [path for path in SERVER.rglob("*.py") if path.name != "__init__.py"]
SQL = re.compile(r"""["'](SELECT .* FROM|(INSERT|REPLACE) .*INTO|UPDATE \w+ SET|DELETE FROM)\b""")
SOURCES = (
    *(f"{folder}/**/*.py" for folder in ("server", "protocol", "clients")),
    "clients/neovim/lua/**/*.lua",
    "vscode-extension/src/**/*.ts",
)
OF_ONE_SYSTEM = re.compile(r"/system[/.]|/sandbox/(linux/|macos/|probe\.py)")
ASKS_SYSTEM = re.compile(
    r"\b(sys\.platform|os\.name|platform\.system|process\.platform|os_uname|add_signal_handler)\b"
    r"|import (fcntl|termios|pwd|msvcrt|winreg)\b|\bdir_fd=|start_new_session|unix_connection"
    r"""|has\("(win32|mac)|system(\.NAME| import .*\bNAME\b)"""
)


def test_no_folder_holds_more_than_twenty_modules():
    folders = [path.parent for path in MODULES]
    assert {folder for folder in folders if folders.count(folder) > 20} == set()


def test_sql_stands_only_in_the_stores():
    stores = [p for p in MODULES if "store" in (*p.relative_to(SERVER).parts, p.stem)]
    with_sql = [path for path in MODULES if SQL.search(path.read_text())]
    assert with_sql
    assert [path for path in with_sql if path not in stores] == []


def test_only_the_system_packages_know_which_system_this_is():
    root = SERVER.parents[1]
    sources = [
        path
        for pattern in SOURCES
        for path in root.glob(pattern)
        if not OF_ONE_SYSTEM.search(path.relative_to(root).as_posix())
    ]
    assert len(sources) > len(MODULES) / 2
    found = {path.relative_to(root): ASKS_SYSTEM.search(path.read_text()) for path in sources}
    assert {path: match[0] for path, match in found.items() if match} == {}
