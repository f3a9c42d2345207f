"""What a review reads: the changes since a commit, as one diff without the secret files."""

import os
import re
import subprocess
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agentls.workspace.disk.paths import printable
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.text.diff import unified
from agentls_protocol.errors import AgentlsError

MAX_DIFF_CHARS = 200_000
MAX_FILES = 1000
GIT = ("git", "--no-optional-locks", "--literal-pathspecs", "-c", "core.fsmonitor=false")
DIFF = (
    *("-c", "core.quotePath=false", "diff", "--relative", "--no-color", "--no-renames"),
    *("--no-ext-diff", "--no-textconv", "--submodule=short"),
    *("--src-prefix=a/", "--dst-prefix=b/"),
)


class GitChanges(NamedTuple):
    diff: str
    secret: list[str]
    """Changed, and left out as secret or `closed`."""
    over_limit: list[str]
    """Changed, with no room in the diff."""


def git_changes(
    root: Path,
    base: str | None,
    secrets: Sequence[str],
    closed: Callable[[Path], bool],
    env: Mapping[str, str],
) -> GitChanges:
    """Under `root`, since HEAD or since the branch left `base`; new files too. Blocks."""

    def output(*args: str, check: bool = True) -> bytes:
        try:
            done = subprocess.run([*GIT, *args], cwd=root, env=env, input=b"", capture_output=True)
        except OSError as error:
            raise AgentlsError("invalid_params", f"Cannot run git: {error.strerror}.") from None
        if check and done.returncode:
            reason = done.stderr.decode(errors="replace").strip() or "no common commit"
            raise AgentlsError("invalid_params", f"git cannot list the changes: {reason}")
        return done.stdout

    def git(*args: str, check: bool = True) -> str:
        return os.fsdecode(output(*args, check=check))

    prefix = git("rev-parse", "--show-prefix").removesuffix("\n")
    if base is not None:
        start = git("merge-base", "--end-of-options", base, "HEAD").strip()
    else:
        head = git("rev-parse", "--verify", "--quiet", "HEAD", check=False)
        start = (head or git("hash-object", "-t", "tree", "--stdin")).strip()
    tracked = git(*DIFF, "--name-only", "-z", start, "--").split("\0")[:-1]
    new = git("ls-files", "-zo", "--exclude-standard").split("\0")[:-1]

    match = Secrets.of(secrets).match

    def is_secret(name: str) -> bool:
        """A diff shows the old text too."""
        if not (names := [known for known in (name, prefix + name) if match(known)]):
            return False
        if any(match(known, root / name) for known in names if os.path.lexists(root / name)):
            return True
        old = output("cat-file", "blob", f"{start}:{prefix}{name}", check=False)
        return bool(old) and any(match(known, old) for known in names)

    secret = [n for n in [*tracked, *new] if is_secret(n) or closed(root / n)]
    hidden = set(secret)
    tracked, new = ([name for name in names if name not in hidden] for names in (tracked, new))
    patches = _by_file(output(*DIFF, start, "--", *tracked[:MAX_FILES])) if tracked else {}

    diff, over_limit = "", []
    for index, name in enumerate([*tracked, *new]):
        if index < MAX_FILES:
            part = patches.get(name, "") if index < len(tracked) else _new_file(root, name)
            if len(diff) + len(part) <= MAX_DIFF_CHARS:
                diff += part
                continue
        over_limit.append(name)
    return GitChanges(printable(diff), [*map(printable, secret)], [*map(printable, over_limit)])


def _by_file(diff: bytes) -> dict[str, str]:
    """A path also selects what is below it, so each patch is known by its own header."""
    patches: dict[str, str] = {}
    for patch in re.split(rb"(?m)^(?=diff --git )", diff)[1:]:
        both = patch.partition(b"\n")[0].removeprefix(b"diff --git ")
        side = both[: len(both) // 2]
        if side.startswith(b'"'):
            side = side[1:-1].decode("unicode_escape").encode("latin-1")
        name = os.fsdecode(side.removeprefix(b"a/"))
        patches[name] = patches.get(name, "") + patch.decode(errors="replace")
    return patches


def _new_file(root: Path, name: str) -> str:
    path = root / name
    if path.is_symlink() or not path.is_file() or not os.access(path, os.R_OK):
        return ""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        text = file.read(MAX_DIFF_CHARS + 1)
    return f"Binary file {name} is new\n" if "\0" in text else unified(name, None, text)
