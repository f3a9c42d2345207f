"""The parts of one client that code actions and commands work with."""

from dataclasses import dataclass

from agentls.daemon.link import Hello
from agentls.daemon.open_session import OpenSession
from agentls.lsp.abilities import Abilities
from agentls.lsp.diagnostics import Diagnostics
from agentls.lsp.documents import Documents
from agentls.lsp.pages import Pages
from agentls.lsp.peer import Peer
from agentls.lsp.progress import Progress


@dataclass(frozen=True, slots=True)
class Surroundings:
    hello: Hello
    session: OpenSession
    peer: Peer
    can: Abilities
    documents: Documents
    diagnostics: Diagnostics
    progress: Progress
    pages: Pages
