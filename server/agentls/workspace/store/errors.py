"""How a failure of the undo store reaches a client."""

from collections.abc import Iterator
from contextlib import contextmanager

from agentls.workspace.disk.paths import FileError
from agentls_protocol.errors import AgentlsError


@contextmanager
def for_clients() -> Iterator[None]:
    try:
        yield
    except FileError as error:
        raise AgentlsError("storage", str(error)) from None
