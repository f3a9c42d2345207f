"""One client's open documents. To the rest of the daemon, this is its editor."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from lsprotocol import types

from agentls.lsp.abilities import Abilities, lookup
from agentls.lsp.peer import Peer, parse_params
from agentls.lsp.text import Text
from agentls.workspace.disk.paths import uri_to_path
from agentls.workspace.views.buffers import Buffers
from agentls.workspace.views.editor import TextEdit
from agentls_protocol.editor import SaveParams
from agentls_protocol.errors import AgentlsError
from agentls_protocol.methods import EDITOR_SAVE

logger = logging.getLogger(__name__)

MAX_DOCUMENTS = 10_000


@dataclass(eq=False, slots=True)
class Document:
    uri: str
    """As the client spells it, which may be through a link."""
    path: Path
    text: Text
    version: int


class Documents:
    def __init__(self, peer: Peer, buffers: Buffers, can: Abilities, *, can_save: bool) -> None:
        self.can_edit, self.can_save = can.apply_edit, can_save
        self.on_switch: Callable[[Path, bool], None] = lambda *_: None
        """Called when a document becomes the active one; with True if it opened or closed."""
        self.on_edit: Callable[[Path, types.Range, str], None] = lambda *_: None
        self._peer, self._buffers, self._can = peer, buffers, can
        self._by_uri: dict[str, Document] = {}
        self._by_path: dict[Path, Document] = {}
        """The most recently used comes last."""
        self._linked_folders: dict[Path, str] = {}

    @property
    def active(self) -> Document | None:
        """LSP does not say where the user is, so this is the one last heard of."""
        return next(reversed(self._by_path.values()), None)

    def at(self, path: Path) -> Document | None:
        return self._by_path.get(path)

    def visit(self, uri: str) -> Document | None:
        """The open document that the user is in."""
        if (document := self._by_uri.get(uri)) and document is self.at(document.path):
            self._activate(document)
        return document

    def note_folder(self, uri: str, path: Path) -> None:
        if uri.rstrip("/") != path.as_uri():
            self._linked_folders[path] = uri.rstrip("/")

    def uri(self, path: Path) -> str:
        """The name by which the client knows a real path."""
        if document := self.at(path):
            return document.uri
        for folder, uri in self._linked_folders.items():
            if path.is_relative_to(folder):
                return uri + path.as_uri().removeprefix(folder.as_uri())
        return path.as_uri()

    def did_open(self, params: object) -> None:
        item = parse_params(params, types.DidOpenTextDocumentParams).text_document
        if (path := uri_to_path(item.uri)) is None:
            return
        if len(self._by_uri) >= MAX_DOCUMENTS:
            raise AgentlsError("limit", f"At most {MAX_DOCUMENTS} documents may be open.")
        document = Document(item.uri, path, Text(item.text, self._can.encoding), item.version)
        self._by_uri[item.uri] = document
        self._buffers.open(self, path, item.text, item.version)
        self._activate(document, opened=True)

    def did_change(self, params: object) -> None:
        try:
            parsed = parse_params(params, types.DidChangeTextDocumentParams)
        except AgentlsError:
            # Edits to a text that is out of step would land in the wrong place.
            uri = lookup(params, "textDocument.uri")
            if isinstance(uri, str) and self._forget(uri):
                name = os.path.basename(uri)
                self._peer.show("error", f"agentls lost track of {name}. Close and reopen it.")
            raise
        if (document := self._by_uri.get(parsed.text_document.uri)) is None:
            return
        for change in parsed.content_changes:
            if isinstance(change, types.TextDocumentContentChangePartial):
                document.text.replace(change.range, change.text)
                self.on_edit(document.path, change.range, change.text)
            else:
                document.text = Text(change.text, self._can.encoding)
        document.version = parsed.text_document.version
        self._report(document)

    def did_save(self, params: object) -> None:
        uri = parse_params(params, types.DidSaveTextDocumentParams).text_document.uri
        if document := self._by_uri.get(uri):
            if document is not self.at(document.path):
                self._report(document)
            self._buffers.saved(self, document.path)

    def did_close(self, params: object) -> None:
        self._forget(parse_params(params, types.DidCloseTextDocumentParams).text_document.uri)

    def close(self) -> None:
        self._buffers.detach(self)
        self._by_uri.clear()
        self._by_path.clear()

    def workspace_edit(
        self, document: Document, edits: Sequence[types.TextEdit]
    ) -> types.WorkspaceEdit:
        if not self._can.versioned_edits:
            return types.WorkspaceEdit(changes={document.uri: edits})
        target = types.OptionalVersionedTextDocumentIdentifier(document.uri, document.version)
        return types.WorkspaceEdit(document_changes=[types.TextDocumentEdit(target, edits)])

    async def apply_edit(
        self, path: Path, version: int, text: str, edits: Sequence[TextEdit]
    ) -> bool:
        document = self.at(path)
        if document is None or (document.version, document.text.raw) != (version, text):
            return False
        converted = [document.text.edit(edit.start, edit.end, edit.new) for edit in edits]
        return await self.apply(self.workspace_edit(document, converted))

    async def apply(self, edit: types.WorkspaceEdit) -> bool:
        params = types.ApplyWorkspaceEditParams(edit, label="agentls")
        return await self._confirmed(types.WORKSPACE_APPLY_EDIT, params, "applied")

    async def save(self, path: Path, version: int) -> bool:
        if (document := self.at(path)) is None:
            return False
        params = SaveParams(uri=document.uri, version=version).to_json()
        return await self._confirmed(EDITOR_SAVE.name, params, "saved")

    async def _confirmed(self, method: str, params: object, field: str) -> bool:
        try:
            return lookup(await self._peer.ask(method, params), field) is True
        except AgentlsError as error:  # That is how eglot refuses a stale edit.
            logger.info("%s failed: %s", method, error.message)
            return False

    def _report(self, document: Document) -> None:
        self._buffers.change(self, document.path, document.text.raw, document.version)
        self._activate(document)

    def _activate(self, document: Document, *, opened: bool = False) -> None:
        if document is not self.active:
            self._by_path.pop(document.path, None)
            self._by_path[document.path] = document
            self.on_switch(document.path, opened)

    def _forget(self, uri: str) -> bool:
        if (document := self._by_uri.pop(uri, None)) is None:
            return False
        path = document.path
        if document is self.at(path):
            if twin := next((each for each in self._by_uri.values() if each.path == path), None):
                self._report(twin)  # The same file, open under a second name.
            else:
                del self._by_path[path]
                self._buffers.close(self, path)
                self.on_switch(path, True)
        return True
