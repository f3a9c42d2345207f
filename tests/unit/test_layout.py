"""What import-linter cannot see of the server's shape."""

import re
from pathlib import Path

SERVER = Path(__file__).parents[2] / "server/agentls"
MODULES = [path for path in SERVER.rglob("*.py") if path.name != "__init__.py"]
SQL = re.compile(r"""["'](SELECT .* FROM|(INSERT|REPLACE) .*INTO|UPDATE \w+ SET|DELETE FROM)\b""")


def test_no_folder_holds_more_than_twenty_modules():
    folders = [path.parent for path in MODULES]
    assert {folder for folder in folders if folders.count(folder) > 20} == set()


def test_sql_stands_only_in_the_stores():
    stores = [p for p in MODULES if "store" in (*p.relative_to(SERVER).parts, p.stem)]
    with_sql = [path for path in MODULES if SQL.search(path.read_text())]
    assert with_sql
    assert [path for path in with_sql if path not in stores] == []
