"""Diffs and hunks as coloured lines."""

from collections.abc import Sequence

from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import lines_of
from agentls_protocol.changes import FileChange, Hunk

CONTEXT_LINES = 3
_HEADERS = ("--- a/", "+++ b/", "--- /dev/null", "+++ /dev/null")
_STYLES = {"+": "green", "-": "red", "@": "cyan", "\\": "dim"}


def diff_lines(diff: str) -> list[Line]:
    return [
        [(line, "bold" if line.startswith(_HEADERS) else _STYLES.get(line[:1], ""))]
        for line in lines_of(diff)
    ]


def numbered_hunks(changes: Sequence[FileChange]) -> list[Line]:
    return [
        line
        for change in changes
        for hunk in change.hunks
        for line in hunk_lines(change, hunk, f"Hunk {hunk.id}")
    ]


def hunk_lines(change: FileChange, hunk: Hunk, label: str) -> list[Line]:
    whole, old = lines_of(change.old_text or ""), lines_of(hunk.old_text)
    start = hunk.old_start - 1
    end = start + len(old)
    note: list[Line] = [[(f"  {change.note}", "yellow")]] if change.note else []
    if change.opaque:
        return [[(f"{label} ", "cyan"), (change.path, "bold")], *note]
    kind = {"create": " (new file)", "delete": " (deleted file)"}.get(change.kind, "")
    return [
        [(f"{label} ", "cyan"), (f"{change.path}:{hunk.old_start}", "bold"), kind],
        *note,
        *([" " + line] for line in whole[max(0, start - CONTEXT_LINES) : start]),
        *([("-" + line, "red")] for line in old),
        *([("+" + line, "green")] for line in lines_of(hunk.new_text)),
        *([" " + line] for line in whole[end : end + CONTEXT_LINES]),
    ]
