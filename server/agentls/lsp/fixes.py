"""A finding's fix as an edit of the text that the editor has now."""

from pathlib import Path

from lsprotocol import types

from agentls.lsp.documents import Documents
from agentls.workspace.text.form import plain
from agentls_protocol.findings import Finding


def fix_edit(documents: Documents, path: Path, finding: Finding) -> types.WorkspaceEdit | None:
    """None unless the quoted text is still there, and only once on its line."""
    document = documents.at(path)
    if document is None or finding.old is None or finding.new is None:
        return None
    if (span := document.text.find(finding.old, finding.line - 1)) is None:
        return None
    new = plain(finding.new).replace("\n", document.text.line_end(finding.line - 1))
    return documents.workspace_edit(document, [document.text.edit(*span, new)])
