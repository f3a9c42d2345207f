"""What agents and features need from the daemon that holds their clients."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from agentls.config.configuration import Configuration
from agentls.turn.client import Client
from agentls_protocol.wire import Json, Wire


@dataclass(frozen=True, slots=True)
class Attachment:
    """A client, as one workspace sees it."""

    client: Client
    roots: Sequence[Path]
    config: Configuration
    runs_triggers: bool
    arriving_since: int | None


class Host(Protocol):
    def attachments(self, workspace: Path) -> Sequence[Attachment]:
        """The earliest first."""

    def listen(self, changed: Callable[[Path], None]) -> None:
        """`changed` is told each workspace whose clients, roots or configuration have changed."""

    def latest_client(self, workspace: Path) -> Client | None: ...

    async def next_client(self, workspace: Path) -> Client:
        """The latest one attached, as soon as there is any."""

    def provider(self, agent_id: str) -> Client | None:
        """The client that runs this agent's client tools and hooks."""

    def publish(self, workspace: Path, lineage: Sequence[str], event: Json, public: bool) -> None:
        """Send a stored event to those who follow any of `lineage`, or to all if it is `public`."""

    def broadcast(self, workspace: Path, method: str, params: Wire) -> None: ...

    def warn(self, workspace: Path, message: str) -> None:
        """Show a message in every client of the workspace."""
