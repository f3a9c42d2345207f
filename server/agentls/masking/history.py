"""The secret files that git has kept: in any commit, stash or reflog, or in the index. Blocking."""

import io
import os
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from agentls.masking.sources import MAX_FILE_BYTES, Stamp, stamp
from agentls.workspace.disk.repository import git_folders

MAX_SECONDS = 60
MAX_VERSIONS = 2000
_MARKS = ("HEAD", "logs/HEAD", "index", "FETCH_HEAD", "packed-refs", "refs", "refs/heads")
# The repository may be hostile: none of its programs runs, and no missing object is fetched.
_GIT = ("git", "--no-optional-locks", "-c", "core.fsmonitor=false", "-c", "protocol.allow=never")
_OFFLINE = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
_EVERYWHERE = ("--all", "--reflog")


class GitHistory:
    def __init__(self, top: Path, matches: Callable[[str, bytes | None], bool]) -> None:
        self._top, self._matches = top, matches
        self._marks: list[Stamp] = []
        self._tips: list[bytes] = []
        self._read: set[bytes] = set()
        self.complete = True

    def has_moved(self) -> bool:
        """Since this was last asked."""
        paths = [folder / name for folder in git_folders(self._top) for name in _MARKS]
        last, self._marks = self._marks, [stamp(path, settled_ns=0) for path in paths]
        return last != self._marks

    def new_versions(self) -> Iterator[tuple[str, bytes]]:
        """Names and contents, the newest first. Commits that were searched before are left out."""
        tips = b"".join(self._git("rev-list", "--no-walk", *_EVERYWHERE)).split()
        listing = ("--objects", "--indexed-objects", "--missing=allow-any", "--ignore-missing")
        searched = (b"^" + tip for tip in self._tips)
        names: dict[bytes, str] = {}
        for line in self._git("rev-list", *listing, *_EVERYWHERE, "--stdin", given=searched):
            id_, _, name = line.rstrip(b"\n").partition(b" ")
            if name and id_ not in self._read and self._matches(os.fsdecode(name), None):
                names[id_] = os.fsdecode(name)
        self._tips = tips
        self.complete &= len(names) <= MAX_VERSIONS
        for id_, data in self._contents(list(names)[:MAX_VERSIONS]):
            self._read.add(id_)
            if self._matches(names[id_], data):
                yield names[id_], data

    def _contents(self, ids: list[bytes]) -> Iterator[tuple[bytes, bytes]]:
        if not ids:
            return
        kinds = [line.split() for line in self._git("cat-file", "--batch-check", given=ids)]
        small = [k[0] for k in kinds if k[1:2] == [b"blob"] and int(k[2]) <= MAX_FILE_BYTES]
        stream = io.BytesIO(b"".join(self._git("cat-file", "--batch", given=small)))
        while len(header := stream.readline().split()) == 3:
            yield header[0], stream.read(int(header[2]) + 1)[:-1]

    def _git(self, *arguments: str, given: Iterable[bytes] = ()) -> Iterator[bytes]:
        """Its lines. Without git, no command can print the history either."""
        env = {k: v for k, v in os.environ.items() if not k.startswith("GIT_")} | _OFFLINE
        with suppress(OSError), tempfile.TemporaryFile() as stdin:
            stdin.writelines(line + b"\n" for line in given)
            stdin.seek(0)
            with subprocess.Popen(
                [*_GIT, "-c", "safe.directory=*", *arguments],
                cwd=self._top,
                env=env,
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
            ) as process:
                timer = threading.Timer(MAX_SECONDS, process.kill)
                timer.daemon = True
                timer.start()
                yield from process.stdout or ()
                self.complete &= process.wait() == 0
                timer.cancel()
