"""What bubblewrap really enforces on this machine, found by running a command in it."""

import sys

assert sys.platform == "linux"

import asyncio
import os
import socket
import tempfile
from collections.abc import Mapping
from pathlib import Path

from agentls.config.locations import Locations
from agentls.sandbox.sandbox import Confinement, Sandbox
from agentls.sandbox.trial import words_of
from agentls.workspace.disk.paths import MARKERS

# It touches only the trial's own folder and listener. Each line prints a word if a guard held.
_SCRIPT = r"""
{
: > inside
: > ../outside
: > .git/new
: > .agentls/new
[ -s .env ] || echo secret
[ "$(stat -Lc %d:%i "$1")" = "$2" ] || echo home
[ -n "$(ls -A "$3")" ] || [ -e "$4" ] || echo daemon
(: <> "/dev/tcp/127.0.0.1/$5") || echo network
[ "$(readlink /proc/self/ns/pid)" = "$6" ] || echo processes
unshare --user true || echo nesting
echo ended
} 2> /dev/null
"""


async def try_sandbox(
    sandbox: Sandbox, shell: list[str], at: Locations, env: Mapping[str, str]
) -> dict[str, bool]:
    """Each guarantee, and whether it held. `shell` is bash up to its script argument."""
    with tempfile.TemporaryDirectory() as folder, socket.create_server(("127.0.0.1", 0)) as server:
        root, home, facts = await asyncio.to_thread(_prepare, Path(folder), at)
        confinement = Confinement(
            roots=[root],
            home=home,
            scratch=at.state,
            writable=True,
            protected=[root / marker for marker in MARKERS],
            hidden=[root / ".env", at.config, at.state, at.cache, at.runtime],
        )
        arguments = [*facts, str(server.getsockname()[1]), os.readlink("/proc/self/ns/pid")]
        said = await words_of(sandbox, [*shell, _SCRIPT, "trial", *arguments], env, confinement)
        return await asyncio.to_thread(_outcome, root, said)


def _prepare(folder: Path, at: Locations) -> tuple[Path, Path, list[str]]:
    root, home = folder.resolve() / "workspace", at.home.resolve()
    for marker in MARKERS:
        (root / marker).mkdir(parents=True)
    (root / ".env").write_text("trial")
    identity = f"{home.stat().st_dev}:{home.stat().st_ino}" if home.exists() else "none"
    return root, home, [str(home), identity, str(at.state), str(at.socket)]


def _outcome(root: Path, held: list[str]) -> dict[str, bool]:
    protected = [root / ".git/new", root / ".agentls/new"]
    return {
        "the workspace is writable": (root / "inside").exists(),
        "no write lands outside it": not (root.parent / "outside").exists(),
        ".git and .agentls are read-only": not any(path.exists() for path in protected),
        "secret files are hidden": "secret" in held,
        "the home folder is hidden": "home" in held,
        "the daemon's state and socket are hidden": "daemon" in held,
        "there is no network but the proxy": "network" in held,
        "other processes are out of sight": "processes" in held,
        "commands cannot make namespaces": "nesting" in held,
    }
