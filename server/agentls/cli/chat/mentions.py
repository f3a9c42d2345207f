"""`@` for files and `/` for commands: their completion, and what a mention attaches."""

import heapq
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.completion import CompleteEvent, Completer, Completion
from prompt_toolkit.document import Document

from agentls.cli.terminal.text import one_line
from agentls.cli.turn.attachments import attachment
from agentls_protocol.content import Block

MAX_LISTING_BYTES = 16 * 2**20
MAX_OFFERS = 50
FRESH_SECONDS = 5
_MENTION = re.compile(r'(?<!\S)@(?:"([^"\n]+)"|(\S+))')
_BEING_TYPED = re.compile(r'(?<!\S)@"?([^\s"]*)\Z')
_LINES = re.compile(r":\d+(-\d+)?\Z")


def mentioned(text: str, root: Path) -> list[Block]:
    """Only files of the workspace count: a pasted log must not attach what lies outside."""
    found: dict[str, None] = {}
    for quoted, bare in _MENTION.findall(text):
        for name in (quoted or bare, bare.rstrip(".,;:!?)")):
            path = os.path.realpath(root / _LINES.sub("", name.replace("\0", "")))
            if os.path.isfile(path) and Path(path).is_relative_to(root.resolve()):
                found[name] = None
                break
    return [attachment(name) for name in found]


class Mentions(Completer):
    """Blocking, so for a thread."""

    def __init__(self, root: Path) -> None:
        self.commands: dict[str, str] = {}
        """By name, what each does."""
        self.resources: list[str] = []
        """Those of MCP servers, which the daemon attaches."""
        self._root = root
        self._files: list[str] = []
        self._stale_at = 0.0

    def get_completions(
        self, document: Document, complete_event: CompleteEvent
    ) -> Iterable[Completion]:
        before = document.text_before_cursor
        if re.fullmatch(r"/\S*", before):
            for name, summary in self.commands.items():
                if name.startswith(before[1:]):
                    yield Completion(f"/{name}", -len(before), display_meta=one_line(summary, 70))
        elif typed := _BEING_TYPED.search(before[-500:]):
            for name in self._best(typed[1].lower()):
                yield Completion(f'@"{name}"' if " " in name else f"@{name}", -len(typed[0]), name)

    def _best(self, typed: str) -> list[str]:
        """Those with the letters in order, and first those whose name starts with them."""
        letters = re.compile("".join(f"[^{c}]*+{c}" for c in map(re.escape, typed)), re.IGNORECASE)

        def rank(name: str) -> tuple[bool, bool, int]:
            lower = name.lower()
            return not lower.rpartition("/")[2].startswith(typed), typed not in lower, len(name)

        return heapq.nsmallest(
            MAX_OFFERS, filter(letters.match, self._listing() + self.resources), key=rank
        )

    def _listing(self) -> list[str]:
        from agentls.workspace.disk.paths import FileError
        from agentls.workspace.search.ripgrep import ripgrep

        if time.monotonic() >= self._stale_at:
            listed = bytearray()

            def take(data: bytes) -> int | None:
                listed.extend(data)
                return len(data) if len(listed) < MAX_LISTING_BYTES else None

            arguments = ["--files", "--null", "--hidden", "--glob=!.git", "--path-separator=/"]
            with suppress(FileError):
                ripgrep(arguments, self._root, Path.home(), take)
            names = os.fsdecode(bytes(listed)).split("\0")[:-1]
            self._files = [name for name in names if name.isprintable()]
            self._stale_at = time.monotonic() + FRESH_SECONDS
        return self._files
