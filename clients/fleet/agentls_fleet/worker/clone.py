"""A run's work folder. It has no remote, so commands learn no URL and no credential."""

import asyncio
import re
import shutil
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from agentls_fleet.checkpoint import Checkpoint
from agentls_fleet.git import Git, Moved, Refused
from agentls_fleet.state import Run

MAX_EXCLUDED_FILES = 1000
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


class Clone:
    def __init__(self, folder: Path, run: Run) -> None:
        self.git = Git(folder)
        self._run = run
        self._branch = f"refs/heads/{run.branch}"
        self._index = folder.parent / "index"
        """For snapshots, which leave what the agent has staged alone."""

    async def create(self) -> None:
        await self.git("init", "--quiet", "--template=", f"--initial-branch={self._run.branch}")

    async def fetch(self) -> Checkpoint:
        base = await self.git.fetch(self._run.url, self._run.ref or "HEAD", "--tags")
        return Checkpoint(base=base, head=base, files=await self.tree_of(base))

    async def tree_of(self, commit: str) -> str:
        return await self.git("rev-parse", f"{commit}^{{tree}}")

    async def check_out(self, commit: str, files: str | None = None) -> None:
        await self.git("update-ref", self._branch, commit)
        await self.git("read-tree", "--reset", "-u", files or commit)
        if files:
            await self.git("read-tree", "--reset", commit)

    async def snapshot(self) -> tuple[str, str]:
        """HEAD, and a tree of all that git would not ignore.

        `git add` would start git inside each nested repository, under that one's settings.
        """
        git, env = self.git, {"GIT_INDEX_FILE": str(self._index)}
        self._index.unlink(missing_ok=True)
        # With its time, by which git knows the entries that it cannot trust.
        await asyncio.to_thread(shutil.copy2, git.folder / ".git/index", self._index)
        listing = ("diff-files", "-z", "--name-only", "--ignore-submodules=all")
        if gone := await git(*listing, "--diff-filter=D", env=env):
            await git("update-index", "--force-remove", "-z", "--stdin", stdin=gone, env=env)
        changed = (await git(*_UNTRACKED, "--modified", env=env)).split("\0")
        if paths := "".join(f"{path}\0" for path in changed if path and not path.endswith("/")):
            flags = ("--add", "--remove", "--replace", "-z", "--stdin")
            await git("update-index", *flags, stdin=paths, env=env)
        return await git("rev-parse", "--verify", "HEAD"), await git("write-tree", env=env)

    @asynccontextmanager
    async def ignoring_new_files(self) -> AsyncIterator[None]:
        """What `setup` and `check` leave lying about is not the agent's work."""
        before = set((await self.git(*_UNTRACKED)).split("\0"))
        try:
            yield
        finally:
            new = set((await self.git(*_UNTRACKED)).split("\0")) - before
            if len(new) > MAX_EXCLUDED_FILES:
                brief = (await self.git(*_UNTRACKED, "--directory")).split("\0")
                whole = tuple(
                    path
                    for path in brief
                    if path.endswith("/") and not any(old.startswith(path) for old in before)
                )
                new = {*whole, *(path for path in new if not path.startswith(whole))}
            self._exclude(new - {""})

    async def require_free_branch(self, base: str) -> None:
        """So that no money is spent on work that could not be pushed."""
        tip = await self.git.tip(self._run.url, self._branch)
        if tip and not await self.git.contains(base, tip):
            raise Moved(f"{self._branch} has commits that are not this run's.")

    async def require_no_new_pointer(self, base: str, head: str) -> None:
        """The content behind a Git LFS pointer would stay on this worker."""
        flags = ("-r", "-M", "--name-only", "--diff-filter=AM", "-G^oid sha256:[0-9a-f]{64}$")
        if paths := await self.git("diff-tree", *flags, base, head):
            raise Refused(f"The fleet cannot push files of Git LFS: {paths}")

    async def push(self, commit: str) -> None:
        try:
            await self.git.push(self._run.url, commit, self._branch)
        except Moved:
            # An earlier worker may have pushed it, and somebody has built on that.
            tip = await self.git.fetch(self._run.url, self._branch, "--no-tags")
            if not await self.git.contains(tip, commit):
                raise

    def _exclude(self, paths: set[str]) -> None:
        file = self.git.folder / ".git/info/exclude"
        file.parent.mkdir(exist_ok=True)
        with file.open("a", encoding="utf-8", errors="surrogateescape", newline="\n") as lines:
            for path in sorted(paths):
                literal = re.sub(r"[\\*?\[ ]", r"\\\g<0>", path)
                lines.write("/" + re.sub("[\r\n]", "?", literal) + "\n")
