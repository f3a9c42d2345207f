"""Changing an editor's buffer by the smallest edits, and checking that it really changed."""

import asyncio
from contextlib import suppress
from itertools import accumulate

from agentls.workspace.disk.disk import Changed
from agentls.workspace.disk.paths import FileError
from agentls.workspace.text.diff import shared_start, spans, split_lines
from agentls.workspace.text.form import plain, restyle, same
from agentls.workspace.text.merge import Merged, merge
from agentls.workspace.views.buffers import Buffer
from agentls.workspace.views.editor import TextEdit

REPLY_SECONDS = 120
"""Some editors ask their user before they apply an edit."""
SAVE_SECONDS = 15
ECHO_SECONDS = 5
REFUSAL_ECHO_SECONDS = 1


class Unanswered(FileError):
    """The editor may yet apply the edit."""


def minimal_edits(old: str, new: str) -> list[TextEdit]:
    lines = split_lines(old)
    starts = [0, *accumulate(map(len, lines))]
    edits = []
    for span in spans(lines, split_lines(new)):
        start, end = starts[span.start], starts[span.end]
        was, now = old[start:end], "".join(span.lines)
        head = shared_start(was, now)
        # No position lies inside a CRLF.
        head -= was[:head].endswith("\r")
        tail = shared_start(was[head:][::-1], now[head:][::-1])
        if tail and was[-tail] == "\n" and "\r" in (was[:-tail][-1:], now[:-tail][-1:]):
            tail -= 1
        edits.append(TextEdit(start + head, end - tail, now[head : len(now) - tail]))
    return edits


async def edit_buffer(buffer: Buffer, text: str) -> None:
    """Make the buffer hold the plain `text`. Raises `Changed` if the user typed first."""
    raw, version = buffer.raw, buffer.version
    if same(plain(raw), text):
        return
    edits = minimal_edits(raw, restyle(raw, text))
    with buffer.recording() as states:
        try:
            async with asyncio.timeout(REPLY_SECONDS):
                claimed = await buffer.editor.apply_edit(buffer.path, version, raw, edits)
        except TimeoutError:
            raise Unanswered("The editor did not answer. View the file before you retry.") from None
        # Some editors answer before they report the change.
        with suppress(TimeoutError):
            async with asyncio.timeout(ECHO_SECONDS if claimed else REFUSAL_ECHO_SECONDS):
                while not states and not buffer.closed:
                    buffer.moved.clear()
                    await buffer.moved.wait()
    if claimed and any(_holds(plain(state), plain(raw), text) for state in states):
        return
    if states or buffer.closed:
        raise Changed
    if claimed:
        raise Unanswered("The editor did not apply the edit. View the file before you retry.")
    raise FileError("The editor refused the edit. The file may be read-only there.")


async def save_buffer(buffer: Buffer) -> bool:
    text, base = buffer.text, buffer.base
    try:
        async with asyncio.timeout(SAVE_SECONDS):
            saved = await buffer.editor.save(buffer.path, buffer.version)
    except TimeoutError:
        return False
    if saved and buffer.base is base:
        buffer.rebase(text)
    return saved


def _holds(state: str, old: str, new: str) -> bool:
    """One report may carry the edit together with what the user typed next."""
    return same(state, new) or merge(old, state, new) == Merged(state, 0)
