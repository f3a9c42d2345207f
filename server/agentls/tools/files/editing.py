"""What `edit_file` and `apply_patch` share: masks, notebooks, and errors that quote the file."""

import asyncio
from collections.abc import Callable
from functools import partial
from pathlib import Path

from agentls.masking.marks import MARK
from agentls.tools.base import ToolContext, ToolError
from agentls.tools.files.review import editable_text
from agentls.tools.masked import restore
from agentls.workspace.disk.disk import Content
from agentls.workspace.disk.paths import FileError
from agentls.workspace.edits.change_set import with_text
from agentls.workspace.text.notebook import Notebook, sealed, unsealed

Reading = Callable[[str], str]
"""Turns a passage as the model wrote it into one of the text that is edited."""


async def edited(
    context: ToolContext,
    path: Path,
    content: Content,
    quoted: str,
    change: Callable[[str, Reading], str],
) -> Content:
    """`quoted` is all that the model wrote for this file. `change` runs in a thread."""
    name = context.files.show(path)
    text = await asyncio.to_thread(editable_text, name, content)
    # Each mask becomes the secret again, if this file holds that: none travels to another.
    originals = await context.mask.originals(quoted, text) if MARK.search(quoted) else {}
    restore(quoted, originals)
    unmask = partial(restore, originals=originals)
    try:
        text = await asyncio.to_thread(_changed, name, text, unmask, change)
    except ToolError:
        # A rule asks before this file is viewed, and the error would quote it.
        if (unquotable := context.policy.hidden("search_dir")) and unquotable(path):
            raise ToolError(f"The edit does not fit {name}. View it.") from None
        raise
    return await asyncio.to_thread(with_text, content, text)


def _changed(name: str, text: str, unmask: Reading, change: Callable[[str, Reading], str]) -> str:
    if not (notebook := Notebook.of(name, text)):
        return change(text, unmask)
    try:
        return notebook.with_sources(change(notebook.sources, lambda part: sealed(unmask(part))))
    except FileError as error:
        raise ToolError(f"Not edited: in {name}, {error}") from None
    except ToolError as error:
        failure = ToolError(unsealed(str(error)))
    # What is in no cell, such as the kernel's name, is edited in the JSON.
    try:
        text = change(text, unmask)
    except ToolError:
        raise failure from None
    after = Notebook.of(name, text)
    if not after or (after.cells != notebook.cells and after.sources == notebook.sources):
        raise failure
    return text
