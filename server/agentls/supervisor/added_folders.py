"""The folders that a person opens to an agent beside its roots."""

import os
from collections.abc import Sequence
from pathlib import Path

from agentls.conversation.records import stored_path
from agentls.workspace.disk.paths import uri_to_path
from agentls_protocol.agents import Options
from agentls_protocol.errors import AgentlsError


def with_real_folders(options: Options, known: Sequence[str] | None = None) -> Options:
    """`add_dirs` as it is stored. Those that are `known` may have gone since."""
    if not options.add_dirs:
        return options
    uris = (uri if uri in (known or ()) else _real_uri(uri) for uri in options.add_dirs)
    return options.model_copy(update={"add_dirs": list(dict.fromkeys(uris))})


def still_there(uris: Sequence[str] | None) -> list[Path]:
    """One that has become a link must not lead the agent elsewhere."""
    paths = map(stored_path, uris or ())
    return [path for path in paths if path.is_dir() and os.path.realpath(path) == str(path)]


def _real_uri(uri: str) -> str:
    path = uri_to_path(uri)
    if path is None or not os.path.isdir(path):
        what = f"{path} is not a folder" if path else f"{uri[:500]} is not a file: URI"
        raise AgentlsError("invalid_params", f"addDirs: {what}.")
    if path == path.parent:
        raise AgentlsError("invalid_params", "addDirs: to open everything, use allow_all.")
    return path.as_uri()
