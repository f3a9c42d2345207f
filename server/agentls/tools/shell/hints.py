"""Says when a failure is the sandbox's doing, so that the model does not fight it."""

import os
import re
from pathlib import Path

from agentls.config.allowance import Allowance
from agentls.sandbox.sandbox import Confinement
from agentls.workspace.disk.paths import root_of
from agentls.workspace.disk.scratch import TMP

MAX_EXAMINED_PATHS = 20

_READ_ONLY = re.compile(r"read-only file system|EROFS", re.IGNORECASE)
_PRIVILEGES = re.compile(
    r"no new privileges|sudo: |must be (run as )?(root|superuser)|are you root"
    r"|(unshare|namespace|clone|mount|chown|chroot)[^\n]*(not permitted|No space left|denied)"
    r"|No usable sandbox|(docker|podman)\.sock|connect to the Docker daemon|connect to bus"
    r"|(open|connect to) (X )?display|connection to your authentication agent",
    re.IGNORECASE,
)
_NO_ROUTE = re.compile(
    r"Network is unreachable|Could not resolve|Temporary failure in name res|EAI_AGAIN|ENETUNREACH"
    r"|UnknownHostException|could not translate host name"
)
_MISSING = re.compile(r"no such file|not found|not exist|ENOENT|can(no|')t (open|find|cd)", re.I)
_PATH = re.compile(r"""(?<![\w.:/])(?:\.\.)?/[^\s'"`‘’:,;()]+""")
_ASK = "Set unsandboxed to ask the user."


def over_limit(key: str, allowance: Allowance, ended: bool) -> str:
    limit = f"its limit of {allowance.spelt(key)}"
    what = f"was ended for passing {limit}" if ended else f"has passed {limit}"
    less = "Delete files in /tmp" if key == "tmp" else "Run less at once"
    return f"The command {what}. {less}, or ask the user to raise sandbox.{key} in the profile."


def sandbox_hints(output: str, c: Confinement, *, failed: bool, remaps: bool) -> list[str]:
    """Blocking."""
    if c.unconfined:
        return []
    hints = []
    # Where nothing is mounted, every refusal of the sandbox reads the same.
    if failed and not remaps and re.search(r"Operation not permitted|EPERM", output):
        hints.append(
            "The sandbox refuses the home folder, secret files, /tmp (use $TMPDIR), listening on "
            "a port, and any write to .git, .agentls or files that other programs run. "
            f"{_ASK if c.writable else ''}".strip()
        )
    if _READ_ONLY.search(output) and c.writable:
        hints.append(
            "The sandbox lets commands write only in the workspace, /tmp and package caches, and "
            "not to git's settings and hooks, .agentls or files that other programs run, such as "
            f".envrc. Install into the project, not for the user or the system. {_ASK}"
        )
    elif not c.writable and (failed or _READ_ONLY.search(output)):
        hints.append("The policy is read_only: commands run in a sandbox that cannot change files.")
    if failed and _PRIVILEGES.search(output):
        hints.append(
            "The sandbox has no privileges, containers, display or sockets of the machine's "
            f"services. {_ASK if c.writable else ''}".strip()
        )
    if _NO_ROUTE.search(output) and c.network != "all":
        hints.append(
            "The sandbox has no network."
            if c.network == "none"
            else "The sandbox reaches other machines only through the proxy in $HTTPS_PROXY, which "
            f"this program did not use. Point it there. {_ASK if c.writable else ''}".strip()
        )
    if failed and (unseen := _out_of_sight(output, c)):
        hints.append(
            f"{unseen} is outside what the sandbox shows. Reading it with a file tool asks the "
            "user, who can also open its folder to commands with --add-dir."
        )
    return hints


def _out_of_sight(output: str, c: Confinement) -> str | None:
    """A path that the command missed, although the machine has it."""
    lines = [line for line in output.splitlines() if _MISSING.search(line)]
    names: list[str] = [name.rstrip(".") for line in lines for name in _PATH.findall(line)]
    for name in names[:MAX_EXAMINED_PATHS]:
        path = Path(os.path.normpath(c.roots[0] / name))
        shown = root_of(path, [*c.roots, *c.read, *c.write, *c.hidden])
        personal = root_of(path, [c.home, TMP, Path("/home"), Path("/run"), Path("/var/tmp")])
        # A message often starts with the program that prints it.
        program = os.path.isfile(path) and any(line.startswith(f"{name}: ") for line in lines)
        if personal and not shown and not program and os.path.exists(path):
            return name
    return None
