"""The files in which git keeps a merge, a rebase or a bisection that is under way. Blocking.

Some of them name programs, which git would run when the user goes on with the operation.
"""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from agentls.workspace.git.layout import text_of
from agentls.workspace.git.program import GitError

MAX_BYTES = 32 * 2**20
FOLDERS = ("rebase-merge", "rebase-apply", "sequencer", "refs/bisect", "refs/rewritten")
_SINGLE = r"(ORIG|FETCH|MERGE|REBASE|REVERT|CHERRY_PICK)_HEAD|MERGE_(MSG|MODE|AUTOSTASH)"
_SINGLE += "|SQUASH_MSG|AUTO_MERGE"
_AT_THE_TOP = re.compile(rf"{_SINGLE}|BISECT_\w+")
_ONLY_DATA = re.compile(
    rf"{_SINGLE}|refs/rewritten/.+|sequencer/(head|abort-safety)"
    r"|rebase-(merge|apply)/(head-name|onto|orig-head|autostash|author-script|patch|quiet|verbose)"
    r"|rebase-merge/(interactive|msgnum|end|message(-squash|-fixup)?|current-fixups|amend|signoff"
    r"|stopped-sha|rewritten-(list|pending)|(drop|keep)_redundant_commits|refs-to-delete"
    r"|update-refs|squash-onto|(no-)?reschedule-failed-exec|cdate_is_adate|ignore_date)"
    r"|rebase-apply/(\d+|next|last|info|msg|final-commit|original-commit|rebasing|applying|keep"
    r"|threeway|sign|utf8|messageid|scissors|quoted-cr|abort-safety|rewritten)"
)
_STEP = re.compile(
    r"#.*|noop|b(reak)?|([prefsdltmu]|pick|reword|edit|fixup|squash|drop|label|reset|merge"
    r"|update-ref|revert) .*"
)
_HARMLESS_LINES = {
    "rebase-merge/git-rebase-todo": _STEP,
    "rebase-merge/done": _STEP,
    "sequencer/todo": _STEP,
    "sequencer/opts": re.compile(r"\[options\]|\t(?!strategy|gpg)[a-z-]+ = (true|false|\d+)"),
    "rebase-apply/apply-opt": re.compile(r"\s*"),
}


def read(folder: Path) -> dict[str, str]:
    """By name, the text of each."""
    names = [name for name in _names(folder) if (folder / name).is_file()]
    if sum((folder / name).stat().st_size for name in names) > MAX_BYTES:
        raise GitError(f"the state of a merge or rebase is over {MAX_BYTES // 2**20} MiB")
    return {name: text_of(folder / name) for name in sorted(names)}


def harmless(inside: Mapping[str, str], real: Mapping[str, str]) -> dict[str, str]:
    """What the real folder may hold of a command's files. What the user wrote may stay."""
    allowed = {}
    for name, text in inside.items():
        if _ONLY_DATA.fullmatch(name) or text == real.get(name):
            allowed[name] = text
        elif pattern := _HARMLESS_LINES.get(name):
            known = set(real.get(name, "").split("\n")) - {""}
            lines = (line for line in text.split("\n") if line in known or pattern.fullmatch(line))
            allowed[name] = "".join(f"{line}\n" for line in lines)
        elif name in real:
            allowed[name] = real[name]
    return allowed


def write(folder: Path, files: Mapping[str, str | None]) -> None:
    """None removes a file. git takes an empty folder for an operation, so that goes too."""
    for name, text in files.items():
        path = folder / name
        if text is None:
            path.unlink(missing_ok=True)
            while (path := path.parent) != folder and path.is_dir() and not os.listdir(path):
                path.rmdir()
        else:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(os.fsencode(text))


def _names(folder: Path) -> Iterator[str]:
    yield from filter(_AT_THE_TOP.fullmatch, os.listdir(folder))
    for name in FOLDERS:
        yield from (path.relative_to(folder).as_posix() for path in (folder / name).rglob("*"))
