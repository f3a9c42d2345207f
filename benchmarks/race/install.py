"""Installs the peers from npm, at the versions that the published figures are for."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence

from tests.support.programs import TOOLS

PACKAGES = {
    "codex": ("@openai/codex", "0.177.3"),
    "codex-bare": ("@openai/codex", "0.177.3"),
    "gemini": ("@google/gemini-cli", "0.72.0"),
    "opencode": ("opencode-ai", "1.19.5"),
    "pi": ("@mariozechner/pi-coding-agent", "0.73.1"),
}
PREFIX = TOOLS.resolve() / "race"
MODULES = PREFIX / "node_modules"


def search_path() -> str:
    """This Python's `agentls`, the peers, and the Node that `.ci/run` installs."""
    folders = [os.path.dirname(sys.executable), MODULES / ".bin", TOOLS.resolve() / "code/bin"]
    return os.pathsep.join([*map(str, folders), os.environ["PATH"]])


def install_peers(contestants: Sequence[str]) -> None:
    wanted = dict(PACKAGES[name] for name in contestants if name in PACKAGES)
    pins = [f"{name}@{version}" for name, version in wanted.items() if _installed(name) != version]
    if not pins:
        return
    path = search_path()
    if not shutil.which("npm", path=path):
        sys.exit("The peers need Node 22 and npm on PATH. conda-forge has them as nodejs=22.")
    flags = ["--no-package-lock", "--no-audit", "--no-fund", "--save-exact"]
    command = ["npm", "install", "--prefix", str(PREFIX), *flags, *pins]
    if subprocess.run(command, env=os.environ | {"PATH": path}, stdout=sys.stderr).returncode:
        sys.exit(f"npm could not install the peers in {PREFIX}.")


def codex_binary() -> str:
    found = (path for path in MODULES.glob("@openai/codex-*/vendor/**/codex") if path.is_file())
    return str(next(found))


def _installed(name: str) -> str | None:
    manifest = MODULES / name / "package.json"
    return json.loads(manifest.read_text())["version"] if manifest.exists() else None
