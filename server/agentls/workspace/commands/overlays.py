"""Showing a command the edits that are only in an editor's buffer, without saving that buffer."""

import asyncio
import re
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.commands.run import Run
from agentls.workspace.disk import disk
from agentls.workspace.disk.disk import Changed, Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.carry import carry
from agentls.workspace.edits.proposal import reviewable
from agentls.workspace.views.buffers import text_of
from agentls.workspace.views.live import LiveFiles
from agentls.workspace.views.view import Document

# These rename over a file or remove it, which a mounted file refuses. And a commit must not take
# in what the user has not saved.
_REPLACES_FILES = re.compile(
    r"\b(sed|perl|ruby|g?awk|clang-format|yq)\b[^|;&\n]*\s(-[a-zA-Z]*i|--in-place)"
    r"|(^|[\s;&|(])(mv|rm|patch|isort|sponge|dos2unix|unix2dos"
    r"|git\s+(-[Cc]\s+\S+\s+)*(apply|checkout|restore|stash|mv|rm|switch|merge|rebase|reset|pull"
    r"|cherry-pick|revert|am|add|commit))(?![^\s;&|)])"
)


async def prepare_unsaved(run: Run, live: LiveFiles, notes: list[str]) -> list[Document]:
    """Returns the buffers to mount. The agents' edits in the others go to disk."""
    mounts = run.can_mount and not run.background and not _REPLACES_FILES.search(run.line)
    mounted, unseen = [], []
    for buffer in await live.buffers.modified(run.roots):
        with suppress(FileError):
            document = await live.read(buffer.path)
            # A file that is not valid text always seems to differ from its buffer.
            if not document.unsaved or not (
                buffer.agents or reviewable(document.saved) is not None
            ):
                continue
            if document.saved and (
                (mounts and buffer.mountable) or (run.can_mount and not run.writes)
            ):
                mounted.append(document)
            elif buffer.agents and not (run.writes and await _write_through(live, buffer.path)):
                unseen.append(buffer.path)
    if unseen:
        notes.append(
            f"The command did not see the edits to {run.names(unseen)}: they are mixed with the "
            "user's unsaved text. Ask the user to save."
        )
    return mounted


@asynccontextmanager
async def mounting(
    run: Run, live: LiveFiles, documents: list[Document], view: CommandView, scratch: Path
) -> AsyncIterator[None]:
    if not documents:
        yield
        return
    folder = await asyncio.to_thread(_copy_out, documents, scratch)
    view.overlays = {document.path: folder / str(n) for n, document in enumerate(documents)}
    try:
        yield
    finally:
        await run.writer.to_the_end(_take_back(run, live, documents, view, folder))


def _copy_out(documents: list[Document], scratch: Path) -> Path:
    scratch.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix="buffers-", dir=scratch)).resolve()
    for number, document in enumerate(documents):
        if content := document.content:
            (folder / str(number)).write_bytes(content.data)
            (folder / str(number)).chmod(stat.S_IMODE(content.mode))
    return folder


async def _take_back(
    run: Run, live: LiveFiles, documents: list[Document], view: CommandView, folder: Path
) -> None:
    try:
        for document in documents if run.writes else ():
            try:
                await _merge_back(run, document, view.overlays[document.path])
            except FileError as error:
                view.notes.append(
                    f"The command's change to {run.show(document.path)} was dropped. {error}"
                )
        if view.busy and run.writes:
            await _unmount_from_now(run, live, documents, view.notes)
    finally:
        await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)


async def _merge_back(run: Run, before: Document, copy: Path) -> None:
    after = await asyncio.to_thread(disk.read, copy)
    if after == before.content:
        return

    def decide(now: Document) -> Content | None:
        content, problem = carry(before.content, now.content, after)
        if problem:
            raise FileError("The user changed the same lines meanwhile.")
        texts = text_of(now.content) or "", text_of(content) or ""
        if now.buffer and now.standing == "user" and now.buffer.drops_typing(*texts):
            raise FileError(
                "It would replace lines that the user has typed and not saved. Use edit_file, "
                "or ask the user to save."
            )
        return content

    await run.writer.change(before.path, decide)


async def _unmount_from_now(
    run: Run, live: LiveFiles, documents: list[Document], notes: list[str]
) -> None:
    for document in documents:
        if document.buffer:
            await _write_through(live, document.path)
            document.buffer.mountable = False
    names = run.names([document.path for document in documents])
    notes.append(f"Unsaved edits kept the command from replacing {names}. No longer: run it again.")


async def _write_through(live: LiveFiles, path: Path) -> bool:
    async with live.buffers.lock(path):
        try:
            document = await live.read(path)
            return not document.unsaved or await live.write_through(document)
        except (Changed, FileError):
            return False
