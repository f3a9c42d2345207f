"""What a client says about itself in `initialize`."""

from dataclasses import dataclass
from typing import Any, Literal, Self

from pydantic import ValidationError
from pygls.uris import from_fs_path

from agentls.lsp.text import CODE_UNITS
from agentls_protocol.editor import NativeOptions
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json, explain


def lookup(value: object, path: str) -> Any:
    """Lenient, since editors write an empty object as null or as an empty list."""
    for name in path.split("."):
        value = value.get(name) if isinstance(value, dict) else None
    return value


@dataclass(frozen=True, slots=True)
class Abilities:
    native: bool
    encoding: str
    apply_edit: bool
    versioned_edits: bool
    progress: bool
    prompts: bool
    show_document: bool
    no_focus: Literal[False] | None
    """How to say `takeFocus: false`. eglot reads false as true, and Neovim a missing value."""
    action_literals: bool
    preferred_actions: bool
    hover: bool
    markdown_hover: bool

    @classmethod
    def of(cls, params: Json) -> Self:
        capabilities = params.get("capabilities") or {}
        if not isinstance(capabilities, dict):
            raise AgentlsError("invalid_params", "initialize: `capabilities` is an object.")

        def has(path: str) -> bool:
            return lookup(capabilities, path) not in (None, False)

        def listed(path: str) -> list[str]:
            value = lookup(capabilities, path)
            return list(map(str, value)) if isinstance(value, list) else []

        encodings = [name for name in listed("general.positionEncodings") if name in CODE_UNITS]
        return cls(
            native=has("experimental.agentls"),
            encoding=encodings[0] if encodings else "utf-16",
            apply_edit=has("workspace.applyEdit"),
            versioned_edits=has("workspace.workspaceEdit.documentChanges"),
            progress=has("window.workDoneProgress"),
            prompts=has("window.showMessage"),
            show_document=has("window.showDocument.support"),
            no_focus=None if lookup(params, "clientInfo.name") == "Eglot" else False,
            action_literals=has("textDocument.codeAction.codeActionLiteralSupport"),
            preferred_actions=has("textDocument.codeAction.isPreferredSupport"),
            hover=has("textDocument.hover"),
            markdown_hover="markdown" in listed("textDocument.hover.contentFormat"),
        )


def native_options(params: Json) -> NativeOptions:
    try:
        return NativeOptions.model_validate(params.get("initializationOptions") or {})
    except ValidationError as error:
        raise AgentlsError("invalid_params", f"initializationOptions: {explain(error)}") from None


def folder_uris(params: Json) -> list[str]:
    """From the newest of LSP's three ways to name the folders."""
    folders, root = params.get("workspaceFolders"), params.get("rootUri")
    if folders:
        uris = [lookup(folder, "uri") for folder in folders] if type(folders) is list else [None]
    elif root:
        uris = [root]
    else:
        path = params.get("rootPath")
        uris = [from_fs_path(path)] if path else []
    if not all(isinstance(uri, str) for uri in uris):
        raise AgentlsError("invalid_params", "Each workspace folder needs a `uri`, as text.")
    return list(map(str, uris))
