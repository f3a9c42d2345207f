"""Files and URLs as blocks of a prompt."""

import base64
import mimetypes
import os
import re
from pathlib import Path

from agentls.cli.inputs import read_bytes, read_text, words
from agentls.cli.terminal.text import lines_of
from agentls_protocol.content import Block, DocumentBlock, FileBlock, ImageBlock, UrlBlock
from agentls_protocol.errors import AgentlsError

_RANGE = re.compile(r"(.+):(\d{1,9})(?:-(\d{1,9}))?")
# Not in every Python's table.
mimetypes.types_map.setdefault(".webp", "image/webp")
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def attachment(given: str) -> Block:
    """From a URL, a path, or `PATH:FIRST-LAST`."""
    if given.lower().startswith(("http://", "https://")):
        return UrlBlock(url=words(given))
    name, first, last = given, None, None
    if not os.path.exists(given) and (lines := _RANGE.fullmatch(given)):
        name, first, last = lines[1], int(lines[2]), int(lines[3] or lines[2])
        if not 1 <= first <= last:
            raise AgentlsError("invalid_params", f"{given}: lines count upward from 1.")
    path = Path(os.path.realpath(name))
    media_type = mimetypes.types_map.get(path.suffix.lower(), "")
    if media_type in (*_IMAGES, "application/pdf"):
        block = ImageBlock if media_type in _IMAGES else DocumentBlock
        data = base64.b64encode(read_bytes(name)).decode()
        return block(media_type=media_type, data=data, name=words(path.name))
    # Inside the roots the daemon reads it: from an editor's buffer, and under the policy.
    text = None
    if not (path.is_file() and path.is_relative_to(Path.cwd())):
        text = read_text(name)
        if first is not None:
            text = "".join(line + "\n" for line in lines_of(text)[first - 1 : last])
    return FileBlock(uri=path.as_uri(), start_line=first, end_line=last, text=text)
