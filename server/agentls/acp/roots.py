"""A conversation's folders. The daemon deals in real paths, and the client in its own names."""

import os
from collections.abc import Sequence
from pathlib import Path

from agentls.workspace.disk.paths import real, root_of
from agentls_protocol.errors import AgentlsError

MAX_ROOTS = 64


class Roots:
    def __init__(self, folders: Sequence[str]) -> None:
        if len(folders) > MAX_ROOTS:
            raise AgentlsError("limit", f"A session has at most {MAX_ROOTS} folders.")
        self._given: dict[Path, Path] = {}
        for folder in folders:
            if not self.accepts(folder):
                raise AgentlsError("invalid_params", f"{folder!r} is not a folder's absolute path.")
            self._given.setdefault(real(folder), Path(folder))
        self.real = list(self._given)

    @staticmethod
    def accepts(folder: str) -> bool:
        return os.path.isabs(folder) and os.path.isdir(folder)

    def hold(self, path: Path) -> bool:
        return root_of(path, self.real) is not None

    def show(self, name: Path | str) -> str:
        """The client's name for a real path, which may be relative to the first folder."""
        path = self.real[0] / name
        root = root_of(path, self.real)
        return str(self._given[root] / path.relative_to(root) if root else path)
