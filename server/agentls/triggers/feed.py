"""Turns a root's events into changes of content, each with its author, once they have settled."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

from agentls.config.locations import Locations
from agentls.system.bounded import drop_oldest
from agentls.triggers import git
from agentls.triggers.versions import Version, Versions
from agentls.workspace.disk.ignore import repository_top
from agentls.workspace.disk.paths import relative
from agentls.workspace.service import FileService
from agentls.workspace.text.form import same
from agentls.workspace.views.buffers import BufferEvent
from agentls.workspace.watch.tree import MAX_ENTRIES, Touched
from agentls.workspace.watch.watcher import Watcher

T = TypeVar("T")
Author = tuple[str, str]
PAUSE_SECONDS = 0.02
RETRY_SECONDS = 0.1
HALF_SAVED_SECONDS = 0.1
"""A file that is empty or missing for less than this is in the middle of a save."""
MAX_ROUNDS = 8
MAX_AUTHORED = 10_000
SCRATCH = re.compile(
    r"(?:^|/)(?:\.#[^/]*|#[^/]*#|4913|\.[^/]*\.(?:sw[a-px]|kate-swp)|\.goutputstream-\w+)$"
    r"|(?:~|___jb_(?:tmp|old)___|\.crswap|\.bck)$"
)
"""What editors keep beside a file."""
_POLLING = (
    "File events are not available for {root}, so agentls polls it. Saves in an editor still count"
    " at once. On Linux, raise fs.inotify.max_user_watches and fs.inotify.max_user_instances."
)
_FULL = "{root} has over {limit:,} files that are not ignored, and triggers miss the deepest."

logger = logging.getLogger(__name__)


class Change(NamedTuple):
    path: Path
    before: Version
    after: Version
    author: Author | None
    """The agent and turn that wrote it."""
    saved: bool
    """An editor wrote it."""
    at: float
    """When it was last touched, by the monotonic clock."""


class Feed:
    def __init__(
        self,
        files: FileService,
        own: Locations,
        root: Path,
        env: Mapping[str, str],
        deliver: Callable[[list[Change]], Awaitable[None]],
        warn: Callable[[str], None],
    ) -> None:
        self.root = root
        self.waits_for_git = False
        self._files, self._env, self._deliver, self._warn = files, env, deliver, warn
        self._home = own.home
        self._watcher = Watcher(root, own.home, (own.state, own.cache, own.runtime))
        self._wanted: Callable[[str], object] = lambda name: False
        self._adopt_since: int | None = None
        self._dirty: Touched = {}
        self._dirty_at: dict[str, float] = {}
        self._saved: dict[str, str] = {}
        self._opened: set[str] = set()
        self._authored: dict[str, tuple[Author, bytes | None, bool]] = {}
        """An agent's last write, and whether somebody else has replaced it since."""
        self._asked: list[asyncio.Event] = []
        self._closed = False

    def want(self, wanted: Callable[[str], object], since_ns: int) -> None:
        """Files that are wanted from now on are taken as they were at `since_ns`."""
        self._wanted = wanted
        self._adopt_since = self._adopt_since or since_ns
        for path in self._files.buffers.in_use():
            self._buffer_changed(path, "open")
        self._watcher.wake()

    def holds(self, path: Path) -> bool:
        return relative(path, self.root) in self._dirty

    async def run(self) -> None:
        unlisten = self._files.buffers.listen(self._buffer_changed)
        hints = asyncio.create_task(self._watcher.take_hints())
        try:
            await _to_the_end(self._start)
            while True:
                asked = list(self._asked)
                await self._settle()
                if self._watcher.polling and self.root.is_dir():
                    self._warn(_POLLING.format(root=self.root))
                if self._watcher.full:
                    self._warn(_FULL.format(root=self.root, limit=MAX_ENTRIES))
                for answer in asked:
                    answer.set()
                del self._asked[: len(asked)]
                await asyncio.sleep(0 if self._asked else PAUSE_SECONDS)
                await self._watcher.wait(RETRY_SECONDS if self._dirty else None)
        finally:
            unlisten()
            hints.cancel()
            self._closed = True
            for answer in self._asked:
                answer.set()
            self._watcher.close()

    async def catch_up(self) -> None:
        """Deliver all that has changed by now, unless git or an agent's command holds it back."""
        if not self._closed:
            self._asked.append(answer := asyncio.Event())
            self._watcher.wake()
            await answer.wait()

    def _start(self) -> None:
        self._watcher.start()
        self._top = repository_top(self.root, self._home)
        self._versions = Versions(self.root, self._env)

    async def _settle(self) -> None:
        try:
            for _ in range(MAX_ROUNDS):
                if await self._round():
                    return
                await asyncio.sleep(PAUSE_SECONDS)
        except Exception:
            logger.exception("Could not take in the changes in %s", self.root)
            self._warn(f"Triggers have missed changes in {self.root}; see the log of agentls.")
            self._dirty.clear()

    async def _round(self) -> bool:
        """Returns False if some file was caught in the middle of a change."""
        since, self._adopt_since = self._adopt_since, None
        opened, self._opened, saved = self._opened, set(), dict(self._saved)
        self.waits_for_git = await _to_the_end(lambda: self._look(since, opened))
        for name in saved.keys() - self._dirty.keys():
            if self._saved[name] is saved[name]:
                del self._saved[name]
        if not self._dirty or self.waits_for_git:
            return True
        buffers, saved = self._files.buffers, self._editors_texts()
        # Until a command has ended, only an editor's word tells its writes from the user's.
        only_saved = not await self._commands_done()
        names = {name for name in self._dirty if name in saved or not only_saved}
        writing = {p for p in buffers.in_use() if buffers.lock(p).locked()}
        ready = names - {relative(path, self.root) for path in writing}
        changes, unsettled = await _to_the_end(lambda: self._read(ready, saved, only_saved))
        if changes:
            await self._deliver(changes)
        return ready == names and not unsettled and not self._watcher.rules_changed

    def _editors_texts(self) -> dict[str, str]:
        """What editors have saved, or may have: the file's event comes before their word."""
        buffers = self._files.buffers
        return self._saved | {
            name: buffer.text
            for path in buffers.in_use()
            if (name := relative(path, self.root) or "") in self._dirty
            and (buffer := buffers.get(path))
            and buffer.modified
        }

    async def _commands_done(self) -> bool:
        try:
            async with asyncio.timeout(0):
                await self._files.busy([self.root])
        except TimeoutError:
            return False
        return True

    def _counts(self, name: str) -> bool:
        return bool(self._wanted(name)) and not (
            SCRATCH.search(name) or self._watcher.ignores(name)
        )

    def _poll(self) -> set[str]:
        """Blocking."""
        touched, now = set(), time.monotonic()
        for name, sure in self._watcher.poll().items():
            if not self._counts(name):
                continue
            if not sure and name not in self._versions and self._watcher.ignored_before(name):
                self._watcher.rules_changed = True  # No event told of it.
            elif sure or self._versions.may_differ(name):
                touched.add(name)
                self._dirty[name], self._dirty_at[name] = sure, now
        return touched

    def _look(self, since: int | None, opened: set[str]) -> bool:
        """Blocking. Returns whether git is at work on any of the touched files."""
        started = time.time_ns()
        self._poll()
        if since or self._watcher.rules_changed:
            self._watcher.rules_changed = False
            new = [n for n in self._watcher.names() if n not in self._versions and self._counts(n)]
            for name in self._versions.adopt(new, since or started, self._dirty):
                self._dirty[name], self._dirty_at[name] = True, time.monotonic()
        for name in opened:
            self._versions.read_ahead(name)
        if not self._dirty:
            return False
        inner = [
            self.root / top
            for top in self._watcher.repositories
            if not top or any(name.startswith(f"{top}/") for name in self._dirty)
        ]
        return any(git.at_work(top) for top in {self._top, *inner} if top)

    def _read(
        self, names: set[str], saved: Mapping[str, str], only_saved: bool
    ) -> tuple[list[Change], set[str]]:
        """Blocking. Also returns the names that must be read again."""
        found, young = self._versions.now(sorted(names)), time.monotonic() - HALF_SAVED_SECONDS
        authors = {name: self._files.author(self.root / name) for name in names}
        earlier = self._versions.before(names)
        # What was touched meanwhile may be half written, or written by somebody else.
        unsettled = self._poll() & names
        changes = []
        for name, after in found.items():
            before = earlier[name]
            if after.empty and after.digest != before.digest and self._dirty_at[name] > young:
                unsettled.add(name)
            by_editor = name in saved and same(saved[name], after.text)
            if name in unsettled or (only_saved and not by_editor):
                continue
            del self._dirty[name]
            at = self._dirty_at.pop(name)
            self._versions.keep(name, after)
            if (before.digest, before.signature) != (after.digest, after.signature):
                changed = before.digest != after.digest
                author = self._author(name, authors[name], after) if changed else None
                changes.append(Change(self.root / name, before, after, author, by_editor, at))
        return changes, unsettled

    def _author(self, name: str, author: Author | None, after: Version) -> Author | None:
        """A user who goes back to what an agent once wrote is still the author of that step."""
        last = self._authored.pop(name, None)
        if author and last != (author, after.digest, True):
            self._authored[name] = author, after.digest, False
            drop_oldest(self._authored, MAX_AUTHORED)
            return author
        if last:
            self._authored[name] = last[0], last[1], True
        return None

    def _buffer_changed(self, path: Path, event: BufferEvent) -> None:
        name = relative(path, self.root) if event in ("open", "save") else None
        if not name or not self._wanted(name):
            return
        if event == "open":
            self._opened.add(name)
            self._watcher.wake()
        elif buffer := self._files.buffers.get(path):
            self._saved[name] = buffer.text
            self._watcher.hint(path)


async def _to_the_end(work: Callable[[], T]) -> T:
    """In a thread. A cancel waits for it, so that nothing is closed under it."""
    task = asyncio.ensure_future(asyncio.to_thread(work))
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        while not task.done():  # A daemon that stops cancels a second time.
            with suppress(asyncio.CancelledError):
                await asyncio.wait([task])
        raise
