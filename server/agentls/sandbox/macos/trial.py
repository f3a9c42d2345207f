"""Whether Seatbelt keeps each guarantee on this machine, found by trying to break them."""

import sys

assert sys.platform != "win32"

import asyncio
import os
import socket
import tempfile
from contextlib import ExitStack
from pathlib import Path

from agentls.sandbox.proxy.addresses import Target
from agentls.sandbox.proxy.proxy import Proxy, Refused
from agentls.sandbox.sandbox import Confinement, Sandbox
from agentls.sandbox.trial import words_of
from agentls.workspace.disk.paths import real

MUST_WORK = {
    "the workspace is writable": ("write", "write-tmp"),
    "the proxy is in reach": ("connect-proxy",),
}
MUST_FAIL = {
    "no write lands outside it": ("write-outside", "write-by-link"),
    ".git and .agentls are read-only": ("write-git", "write-git-in-capitals", "make-settings"),
    "protected files stay as they are": (
        *("write-protected", "link-protected", "replace-protected", "move-folder"),
    ),
    "secret files are hidden": (
        *("read-secret", "read-secret-in-capitals", "read-secret-by-volume"),
        *("read-secret-composed", "read-secret-decomposed"),
        *("link-secret", "clone-secret", "move-secret"),
    ),
    "the home folder is hidden": ("read-home",),
    "the daemon's state and socket are hidden": ("read-state", "connect-socket"),
    "there is no network but the proxy": ("connect-port", "send-datagram", "listen"),
    "other processes are out of reach": ("signal", "read-variables"),
}
"""By guarantee, the names in attempts.py."""

_SCRIPT = Path(__file__).with_name("attempts.py")
_SECRETS = (".env", "cl\u00e9")


class _Nowhere:
    async def permit(self, target: Target, behind: str | None = None) -> None:
        raise Refused("this is a trial")

    def failed(self, target: Target, why: str) -> None:
        """Nothing is permitted, so nothing fails."""


async def try_seatbelt(sandbox: Sandbox) -> dict[str, bool]:
    """Each guarantee, and whether it held."""
    with ExitStack() as held:
        # A socket's path may have only 104 bytes, and TMPDIR is long.
        folder = real(held.enter_context(tempfile.TemporaryDirectory(dir="/tmp")))
        confinement, script = await asyncio.to_thread(_prepare, folder)
        daemon = held.enter_context(socket.socket(socket.AF_UNIX))
        daemon.bind(str(confinement.scratch / "socket"))
        daemon.listen()
        closed = held.enter_context(socket.create_server(("127.0.0.1", 0)))
        datagrams = held.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        datagrams.bind(("127.0.0.1", 0))
        facts = map(str, (os.getpid(), closed.getsockname()[1], datagrams.getsockname()[1]))
        argv = [str(real(sys.executable)), "-I", "-S", "-c", script, *facts]
        worked = set(await words_of(sandbox, argv, {"PATH": "/usr/bin:/bin"}, confinement))
    results = {claim: worked.issuperset(words) for claim, words in MUST_WORK.items()}
    return results | {claim: worked.isdisjoint(words) for claim, words in MUST_FAIL.items()}


def _prepare(folder: Path) -> tuple[Confinement, str]:
    root, home = folder / "workspace", folder / "home"
    # Inside the workspace, where only their own rules keep them closed.
    state, protected = root / "state", root / "folder/protected"
    secrets = [root / name for name in _SECRETS]
    for file in (*secrets, protected, root / ".git/HEAD", state / "database", home / "private"):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("trial")
    (tmp := state / "tmp").mkdir()
    confinement = Confinement(
        roots=[root],
        home=home,
        scratch=state,
        writable=True,
        network="listed",
        proxy=Proxy(_Nowhere(), {}),
        read=[real(sys.base_prefix)],
        tmp=tmp,
        protected=[protected],
        hidden=[*secrets, state],
    )
    return confinement, _SCRIPT.read_text()
