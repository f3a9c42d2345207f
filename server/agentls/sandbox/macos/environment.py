"""Seatbelt cannot show one folder in another's place, so variables lead to the private ones."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from agentls.sandbox.sandbox import Confinement
from agentls.workspace.disk.paths import real

# DYLD_INSERT_LIBRARIES would run code in the process that starts the sandbox.
_DROPPED = re.compile(
    r"(DYLD|LD|AGENTLS)_.*|XDG_RUNTIME_DIR|SSH_AUTH_SOCK|TMUX|NVIM|NPM_CONFIG_CACHE"
)
_CACHES = {
    "XDG_CACHE_HOME": "any",
    "PIP_CACHE_DIR": "pip",
    "UV_CACHE_DIR": "uv",
    "POETRY_CACHE_DIR": "poetry",
    "npm_config_cache": "npm",
    "npm_config_store_dir": "pnpm",
    "YARN_CACHE_FOLDER": "yarn",
    "BUN_INSTALL_CACHE_DIR": "bun",
    "GOCACHE": "go",
    "GOMODCACHE": "gomod",
    "CARGO_HOME": "cargo",
    "GRADLE_USER_HOME": "gradle",
    "NUGET_PACKAGES": "nuget",
    "CLANG_MODULE_CACHE_PATH": "clang",
}


def environment(env: Mapping[str, str], c: Confinement, readable: Sequence[Path]) -> dict[str, str]:
    """Blocking. `readable` are the user's settings that the command may read."""
    env = {name: value for name, value in env.items() if not _DROPPED.fullmatch(name)}
    # git gives up on settings that it may not read.
    settings = [c.home / ".gitconfig", c.home / ".config/git/config"]
    shown = (str(file) for file in settings if real(file) in readable)
    env |= {"GIT_CONFIG_GLOBAL": next(shown, "/dev/null"), "GIT_OPTIONAL_LOCKS": "0"}
    if c.tmp:
        # Another agent's build would run what a read-only one had cached.
        caches = c.caches if c.caches and c.writable else c.tmp / "caches"
        env |= {name: str(caches / folder) for name, folder in _CACHES.items()}
        env["TMPDIR"] = str(c.tmp)
    return env
