"""What was typed in this folder's chats before."""

import os
import zlib
from contextlib import suppress
from pathlib import Path

from prompt_toolkit.history import FileHistory, History, InMemoryHistory

from agentls_protocol.address import state_folder

MAX_BYTES = 2**20


def open_history() -> History:
    with suppress(OSError):
        state = Path(state_folder(os.environ))
        path = state / "chat-history" / f"{zlib.crc32(os.getcwdb()):08x}"
        for folder in (state, path.parent):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        path.touch(0o600)
        if path.stat().st_size > MAX_BYTES:  # A comment line starts each entry.
            path.write_bytes(b"".join(path.read_bytes()[-MAX_BYTES // 2 :].partition(b"\n#")[1:]))
        return FileHistory(path)
    return InMemoryHistory()
