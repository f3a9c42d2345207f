"""Temporary files in which a plain editor's user reads a long text or types a request."""

import asyncio
import itertools
import logging
import re
from collections import deque
from pathlib import Path
from tempfile import TemporaryDirectory

from lsprotocol import types

from agentls.lsp.abilities import Abilities, lookup
from agentls.lsp.peer import Peer
from agentls.lsp.wording import one_line, visible
from agentls.workspace.text.form import decode
from agentls_protocol.errors import AgentlsError

logger = logging.getLogger(__name__)

MAX_PAGES = 100
SHOW_SECONDS = 10
POLL_SECONDS = 0.15
TYPING_SECONDS = 3600
MAX_REQUEST_BYTES = 1_000_000
_HINT = "<!-- Type above this line, then save to send."
_FILE_SETTINGS = re.compile(
    r"(?<!\S)(?:vim?[<=>]?\d*|ex)(?=:)|Local Variables(?=:)|-(?=\*-)", re.IGNORECASE
)
"""What Vim and Emacs obey in a file that they open. A backslash after it disarms it."""


class Pages:
    def __init__(self, peer: Peer, can: Abilities) -> None:
        self._peer, self._can = peer, can
        self._folder: TemporaryDirectory[str] | None = None
        self._numbers = itertools.count(1)
        self._written: deque[Path] = deque()

    async def write(self, name: str, text: str) -> Path:
        """Each page is a new file, so that no editor shows a stale copy or asks to reload."""
        self._folder = self._folder or TemporaryDirectory(prefix="agentls-")
        path = Path(self._folder.name, f"{next(self._numbers)}-{name}")
        inert = _FILE_SETTINGS.sub(r"\g<0>\\", visible(text))
        await asyncio.to_thread(path.write_text, inert.rstrip("\n") + "\n", "utf-8")
        self._written.append(path)
        if len(self._written) > MAX_PAGES:
            self._written.popleft().unlink(missing_ok=True)
        return path

    async def show(self, path: Path, *, focus: bool = False) -> bool:
        if not self._can.show_document:
            return False
        params = types.ShowDocumentParams(path.as_uri(), take_focus=focus or self._can.no_focus)
        try:
            reply = await self._peer.ask(types.WINDOW_SHOW_DOCUMENT, params, SHOW_SECONDS)
        except AgentlsError as error:
            logger.info("The client showed no document: %s", error.message)
            return False
        return lookup(reply, "success") is True

    async def read_request(self, about: str) -> str | None:
        """LSP cannot ask for text, so open a file and wait for the user to save it."""
        path = await self.write("request.md", f"\n{_HINT} {one_line(about, 200)} -->")
        if not await self.show(path, focus=True):
            self._peer.show("info", f"Type your request in {path} and save it.")
        # The file is polled: the editor may not report a document of this type or place.
        last = ""
        for _ in range(int(TYPING_SECONDS / POLL_SECONDS)):
            await asyncio.sleep(POLL_SECONDS)
            typed = await asyncio.to_thread(_typed, path)
            if typed and typed == last:  # Seen twice, so it is not half written.
                return typed
            last = typed
        return None

    def close(self) -> None:
        if self._folder:
            self._folder.cleanup()


def _typed(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_REQUEST_BYTES + 1)
    except FileNotFoundError:  # Some editors save by renaming.
        return ""
    if len(data) > MAX_REQUEST_BYTES:
        raise AgentlsError("too_large", f"A typed request may have {MAX_REQUEST_BYTES} bytes.")
    lines = decode(data).split("\n")
    return "\n".join(line for line in lines if not line.startswith(_HINT)).strip()
