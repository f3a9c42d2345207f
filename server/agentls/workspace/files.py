"""The files of one turn: its roots, its secrets, and the view that it works in."""

import asyncio
import os
import re
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager, suppress
from functools import cached_property
from pathlib import Path

from agentls.system.paths import RULES
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.commands.commands import Commands
from agentls.workspace.commands.run import Run
from agentls.workspace.disk import disk, paths
from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.listing import Hidden, nearest_names
from agentls.workspace.disk.paths import FileError, root_of
from agentls.workspace.disk.repository import top_of
from agentls.workspace.disk.scratch import Scratch
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.edits.proposal import reviewable
from agentls.workspace.edits.writer import Writer
from agentls.workspace.search.scope import Scope
from agentls.workspace.search.search import list_files
from agentls.workspace.text.diff import apply_within
from agentls.workspace.text.form import decode, is_binary
from agentls.workspace.views.draft import Draft
from agentls.workspace.views.view import Document

MAX_NAMED_IN_COMMAND = 50
_DATABASE = re.compile(r"\.(db|sqlite)(-shm|-wal)?$")


class Files:
    def __init__(
        self,
        *,
        workspace: Path,
        roots: Sequence[Path],
        secrets: Secrets,
        unconfined: bool,
        writer: Writer,
        commands: Commands,
        scratch: Scratch,
    ) -> None:
        self.workspace = workspace
        self.roots = roots
        self.scratch = scratch
        self.tmp = scratch.tmp
        self.writer = writer
        self.view = writer.view
        self.draft = self.view if isinstance(self.view, Draft) else None
        self._secrets = secrets
        self._unconfined = unconfined
        self._seen = writer.writes.seen
        self._commands = commands
        self._agent_id = writer.author.agent_id
        self._opened_at = time.time_ns()
        self._spellings: dict[Path, set[Path]] = {}
        """By real path, the links through which it was named."""
        self.linked: set[Path] = set()
        """The paths outside that `locate` last came to through a link in the roots."""

    def resolve(self, name: str, *, follow: bool = True) -> Path:
        """The real path, inside the roots. Unless `follow`, a last link stays a link."""
        return self._resolve(name, follow=follow, anywhere=self._unconfined)

    def locate(self, name: str) -> Path:
        """The real path of what a command would read by this name. The policy must judge it."""
        path = self._resolve(name, follow=True, anywhere=True)
        named = Path(os.path.normpath(self.roots[0] / name.strip()))
        self.linked.discard(path)
        if root_of(named, self.roots) and self._is_foreign(path):
            self.linked.add(path)
        elif self._is_foreign(path) and self._is_foreign(named):
            path = self._behind(named) or path
        # A link that a command made names the agent's /tmp too.
        return (self._is_foreign(path) and self._behind(path)) or path

    def _is_foreign(self, path: Path) -> bool:
        return not (root_of(path, self.roots) or self.scratch.holds(path))

    def _behind(self, path: Path) -> Path | None:
        own = self.scratch.behind(path)
        return None if own == path else self._resolve(str(own), follow=True, anywhere=True)

    def _resolve(self, name: str, *, follow: bool, anywhere: bool) -> Path:
        if RULES.slashes(name).startswith("~/") and not (self.roots[0] / "~").exists():
            name = f"{self._commands.locations.home}{name[1:]}"
        path = paths.resolve(name, self.roots, follow=follow, unconfined=anywhere)
        # Reading one as a file would release this process's locks on it.
        if _DATABASE.search(path.name) and path.parent == self._commands.locations.state.resolve():
            raise paths.OutsideRoots(f"Denied: {name} is part of agentls's own state.")
        if path != (spelt := Path(os.path.normpath(self.roots[0] / name))):
            self._spellings.setdefault(path, set()).add(spelt)
        return path

    def show(self, path: Path) -> str:
        return paths.shown(self.roots, self.scratch.spelt(path))

    def show_in(self, root: Path, name: str) -> str:
        return paths.printable(name) if root == self.roots[0] else self.show(root / name)

    def is_secret(self, path: Path) -> bool:
        """Reads the few files whose names do not decide, and their unsaved text."""
        if not (names := [name for name in self.names(path) if self._secrets.match(name)]):
            return False
        buffers = self.writer.writes.buffers.all(path)
        texts: list[Path | bytes] = [path, *(b.raw.encode(errors="replace") for b in buffers)]
        return any(self._secrets.match(name, text) for name in names for text in texts)

    def names(self, path: Path) -> set[str]:
        """From the workspace and from each root, also by the links that have led to it."""
        bases, spellings = (self.workspace, *self.roots), (path, *self._spellings.get(path, ()))
        if not root_of(path, self.roots):
            bases += self.repositories
        names = {paths.relative(spelt, base) for base in bases for spelt in spellings}
        return {name for name in names if name} or {RULES.slashes(p).lstrip("/") for p in spellings}

    @cached_property
    def repositories(self) -> tuple[Path, ...]:
        """The work trees that hold the roots."""
        home = self._commands.locations.home
        return tuple(top for root in self.roots if (top := top_of(root, home)))

    async def read(self, path: Path, hidden: Hidden = None) -> tuple[Document, Content]:
        """A file that exists, or an error that says what to do instead."""
        document = await self.view.read(path)
        if document.content is None:
            raise await self.missing(path, hidden)
        if document.content.is_folder:
            raise FileError(f"{self.show(path)} is a folder. Use list_dir.")
        if not document.content.is_file:
            raise FileError(f"{self.show(path)} is a link that cannot be followed here.")
        return document, document.content

    async def read_text(self, path: Path, first: int = 1, last: int | None = None) -> str:
        """All of it, with LF line ends and no BOM. The agent counts as shown the lines named."""
        content = (await self.view.read(path)).content
        if not content or not content.is_file:
            raise FileError(f"{self.show(path)} {'is no file' if content else 'does not exist'}.")
        text = self.as_text(path, content)
        await self.note_shown(path, text, range(first - 1, last or text.count("\n") + 1))
        return text

    def as_text(self, path: Path, content: Content) -> str:
        if is_binary(content.data):
            size = len(content.data)
            raise FileError(f"{self.show(path)} is binary ({size:,} bytes), not text.")
        return decode(content.data)

    async def note_shown(self, path: Path, text: str, lines: range) -> None:
        """A page tells the agent only of the changes on that page."""
        if lines.start or lines.stop < text.count("\n", 0, -1) + 1:
            earlier = await self.last_seen(path)
            if earlier and earlier != text:
                text = await asyncio.to_thread(apply_within, earlier, text, lines)
        self.note_seen(path, text)

    async def note_named(self, names: Sequence[str]) -> None:
        """A command that names a file may print it, and the model may then write it from that."""
        for name in list(dict.fromkeys(names))[:MAX_NAMED_IN_COMMAND]:
            with suppress(FileError):
                if not self.is_secret(path := self.resolve(name)):
                    await self.note_touched(path)

    async def note_touched(self, path: Path) -> None:
        """For a file that the agent has not viewed: it knows at most what is there now."""
        document = await self.view.read(path)
        if (text := reviewable(document.content)) and await self.last_seen(path) is None:
            self.note_seen(path, "" if await asyncio.to_thread(self.is_news, document) else text)

    def note_seen(self, path: Path, text: str) -> None:
        self._seen.note(self._agent_id, path, text)

    async def last_seen(self, path: Path) -> str | None:
        return await self._seen.get(self._agent_id, path)

    def is_news(self, document: Document) -> bool:
        """Whether the user has unsaved text there, or somebody else wrote it during this turn."""
        status = disk.status_of(document.path) if document.saved else None
        if document.standing == "user" or not status or status.st_mtime_ns < self._opened_at:
            return document.standing == "user"
        author = self.writer.writes.authors.of(document.path)
        return author is None or author.agent_id != self._agent_id

    def starts(self, name: str | None) -> tuple[Path, ...]:
        """Where a search starts: at the named path, or else at every root."""
        return (self.locate(name),) if name else tuple(paths.outermost(self.roots))

    async def scope(self, path: Path, hidden: Hidden) -> Scope:
        root = root_of(path, [*self.roots, self.tmp]) or self._top(path)
        overrides = await self.view.overrides([path])
        scope = Scope(root, path, overrides, hidden, self._commands.locations)
        if not scope.exists:
            if path in self.roots:
                raise FileError(f"The folder {path} no longer exists.")
            raise await self.missing(path, hidden)
        return scope

    def _top(self, path: Path) -> Path:
        """Outside the roots, the folder whose ignore rules count."""
        return root_of(path, self.repositories) or (path if path.is_dir() else path.parent)

    async def missing(self, path: Path, hidden: Hidden) -> FileError:
        near = []
        if root := root_of(path, self.roots):
            with suppress(FileError):
                names, _ = await list_files(await self.scope(root, hidden), None, quick=True)
                wanted = paths.relative(path, root) or ""
                near = [self.show(root / name) for name in nearest_names(wanted, names)]
        advice = f"Did you mean {' or '.join(near)}?" if near else "Look for it with find_file."
        return FileError(f"{self.show(path)} does not exist. {advice}")

    async def unsaved(self) -> list[str]:
        """The files whose edits by this agent are only in an editor's buffer."""
        self._seen.flush_soon()
        buffers = await self.writer.writes.buffers.modified(self.roots)
        return sorted(self.show(b.path) for b in buffers if self._agent_id in b.agents)

    def discarded(self) -> list[str]:
        """The files that the user closed without saving this agent's edits. Each is told once."""
        return [self.show(p) for p in self.writer.writes.buffers.take_discarded(self._agent_id)]

    def command(
        self,
        *,
        writes: bool,
        can_mount: bool,
        background: bool,
        line: str = "",
        set_step: Callable[[str | None], None] = lambda _: None,
        warn: Callable[[str], None] = lambda _: None,
    ) -> AbstractAsyncContextManager[CommandView]:
        """Surrounds a command: shows it the agent's edits, and records what it changes."""
        run = Run(
            self.workspace,
            self.roots,
            self._secrets,
            self.is_secret,
            self.writer,
            self.show,
            line=line,
            writes=writes,
            can_mount=can_mount,
            background=background,
            set_step=set_step,
            warn=warn,
        )
        return self._commands.around(run)
