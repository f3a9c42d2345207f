"""The daemon's one entry to the files: buffers, each turn's view, undo and drafts."""

import asyncio
import logging
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from agentls.config.locations import Locations
from agentls.workspace.commands.commands import Commands
from agentls.workspace.commands.versions import recover
from agentls.workspace.disk import scratch
from agentls.workspace.disk.paths import FileError, shown
from agentls.workspace.disk.secrets import Secrets
from agentls.workspace.drafts import Drafts
from agentls.workspace.edits.revert import Revert, Wish
from agentls.workspace.edits.writer import Writer, Writes
from agentls.workspace.files import Files
from agentls.workspace.reviews import Reviews
from agentls.workspace.store import relocation, retention
from agentls.workspace.store.errors import for_clients
from agentls.workspace.store.journal import Author, Journal
from agentls.workspace.store.reverts import Progress, Reverts
from agentls.workspace.store.undo_store import UndoStore
from agentls.workspace.views.buffers import Buffers
from agentls.workspace.views.draft import Draft
from agentls.workspace.views.live import LiveFiles
from agentls.workspace.views.view import View
from agentls_protocol.changes import UndoResult

CLOSING_SECONDS = 5
PRUNE_EVERY_SECONDS = 3600
PRUNE_WHEN_FULL_SECONDS = 60
TIDY_EVERY_SECONDS = 86_400


class FileService:
    def __init__(self, locations: Locations) -> None:
        self.buffers = Buffers()
        self._cache = locations.cache
        self._store = UndoStore(locations.state)
        self._live = LiveFiles(self.buffers)
        self._writes = Writes(self.buffers, Journal(self._store))
        self._commands = Commands(locations, self._live, self._writes)
        self.drafts = Drafts(self._draft, self._view, self._commands.mirrors)
        self.reviews = Reviews(self._writes, self._view)
        self._pruned_at = time.monotonic() - PRUNE_WHEN_FULL_SECONDS
        self._pruning: asyncio.Task[None] | None = None

    def open(
        self,
        *,
        workspace: Path,
        roots: Sequence[Path],
        agent_id: str,
        turn_id: str,
        secrets: Sequence[str],
        unconfined: bool,
        draft: str | None,
    ) -> Files:
        """`draft` is the id of the agent whose draft to work in."""
        self._prune_if_due()
        return Files(
            workspace=workspace,
            roots=roots,
            secrets=Secrets.of(secrets, roots),
            unconfined=unconfined,
            writer=Writer(self._writes, self._view(draft), Author(agent_id, turn_id, draft)),
            commands=self._commands,
            scratch=scratch.Scratch.of(self._cache, workspace, agent_id),
        )

    async def progress(
        self, turn_ids: Sequence[str], undone_at: Mapping[str, float]
    ) -> dict[str, Progress]:
        """Of those that changed files. `undone_at` is what a store of schema 1 says of them."""
        await self._recorded(turn_ids)
        reverts = Reverts(self._store)
        with for_clients():
            await asyncio.to_thread(reverts.take_over, undone_at)
            return await asyncio.to_thread(reverts.progress, turn_ids)

    async def revert(
        self, turn_ids: Sequence[str], roots: Sequence[Path], wish: Wish
    ) -> UndoResult:
        """Undo or redo these turns as one."""
        await self._recorded(turn_ids)
        revert = Revert(self._writes, self._view, partial(shown, roots), wish)
        with for_clients():
            return await self._writes.to_the_end(revert.run(turn_ids))

    async def tidy(self) -> None:
        """After processes that died, and then from time to time until it is cancelled."""
        await self._commands.check_after_the_dead()
        while True:
            await asyncio.to_thread(scratch.remove_unused, self._cache)
            await asyncio.sleep(TIDY_EVERY_SECONDS)

    async def forget(self, agent_id: str) -> None:
        await asyncio.to_thread(scratch.remove_tmp, self._cache, agent_id)
        await self._writes.seen.flush()
        if self._store.exists:
            await self.drafts.discard(agent_id)
            with for_clients():
                await asyncio.to_thread(retention.forget, self._store, agent_id)

    async def relocate(self, agent_ids: Sequence[str], old: Path, new: Path) -> None:
        """The folder that these agents worked in has moved."""
        await self._writes.seen.flush()
        if self._store.exists:
            with for_clients():
                await asyncio.to_thread(relocation.relocate, self._store, agent_ids, old, new)

    async def outdate_views(self, agent_id: str, heir_id: str) -> None:
        """For a conversation that goes on from an earlier entry, in this agent or a new one."""
        await self._writes.seen.flush()
        if self._store.exists:
            with for_clients():
                await asyncio.to_thread(self._writes.seen.outdate, agent_id, heir_id)

    def author(self, path: Path) -> tuple[str, str] | None:
        """The agent and the turn, if the file now holds an agent's write. May read the file."""
        author = self._writes.authors.of(path)
        return (author.agent_id, author.turn_id) if author else None

    async def busy(self, roots: Sequence[Path]) -> None:
        """Returns once no foreground command's changes there are still to be attributed."""
        await self._commands.captures.idle(roots)

    async def aclose(self) -> None:
        await self._writes.finish(CLOSING_SECONDS)
        await self._writes.seen.flush()
        if self._pruning:
            await self._pruning
        await self._commands.mirrors.aclose()
        self._commands.trackers.close()
        await asyncio.to_thread(self._store.close)

    def _draft(self, agent_id: str) -> Draft:
        return Draft(agent_id, self._store, self._live)

    async def _recorded(self, turn_ids: Sequence[str]) -> None:
        """Returns once the journal holds all that these turns did, even before a crash."""
        await self._writes.finish(CLOSING_SECONDS, recording=turn_ids)
        with for_clients():
            await asyncio.to_thread(recover, self._writes.journal)

    def _view(self, draft: str | None) -> View:
        return self._live if draft is None else self._draft(draft)

    def _prune_if_due(self) -> None:
        age = time.monotonic() - self._pruned_at
        if age < PRUNE_WHEN_FULL_SECONDS or (self._pruning and not self._pruning.done()):
            return
        with suppress(OSError):
            if (
                self._store.path.stat().st_size > retention.MAX_STORE_BYTES
                or age > PRUNE_EVERY_SECONDS
            ):
                self._pruned_at = time.monotonic()
                self._pruning = asyncio.create_task(self._prune())

    async def _prune(self) -> None:
        try:
            await asyncio.to_thread(retention.prune, self._store)
        except FileError as error:
            logging.getLogger(__name__).warning("%s", error)
