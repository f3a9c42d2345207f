"""What a native client knows and does beyond LSP. Lines and columns (code points) start at 1."""

from typing import Literal

from pydantic import Field

from agentls_protocol.wire import Params, Wire

Severity = Literal["error", "warning", "information", "hint"]


class NativeOptions(Wire):
    """`initializationOptions` of `initialize`."""

    save: bool = False
    """The client answers `editor/save`."""
    navigation: bool = False
    """The client answers `editor/definition` and `editor/references`."""
    diagnostics: bool = False
    """The client sends `editor/diagnostics`."""
    triggers: bool = True
    """The workspace's triggers run while this client is attached."""
    cancel_on_exit: bool = False
    """The turns that this client started are cancelled when it leaves."""


class EditorDiagnostic(Params):
    line: int = Field(ge=1)
    column: int = Field(default=1, ge=1)
    severity: Severity = "error"
    message: str
    source: str | None = None


class DiagnosticsParams(Params):
    uri: str
    diagnostics: list[EditorDiagnostic] = Field(max_length=1000)
    """All that the other language servers now report for this file."""


class SaveParams(Wire):
    uri: str
    version: int
    """Save only if the buffer still has this version, and without formatting it."""


class SaveResult(Wire):
    saved: bool


class Place(Wire):
    uri: str
    line: int
    column: int


class Places(Wire):
    places: list[Place]
