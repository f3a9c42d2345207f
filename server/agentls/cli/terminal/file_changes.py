"""What an undo or a merge did to files, and what it left alone."""

from collections.abc import Sequence

from agentls.cli.terminal.screen import Line
from agentls.cli.terminal.text import counted, lines_of, one_line
from agentls_protocol.changes import FileProblem, NetChange, UndoResult

MAX_LISTED_FILES = 20


def problem_lines(label: str, problems: Sequence[FileProblem]) -> list[Line]:
    return [[(f"{label} ", "yellow"), (each.path, "bold"), f": {each.reason}"] for each in problems]


def left_alone(result: UndoResult) -> list[Line]:
    return [
        *problem_lines("conflict", result.conflicts),
        *problem_lines("author unclear", result.unclear),
        *problem_lines("not captured", result.uncaptured),
    ]


def ways_on(result: UndoResult, *, redo: bool = False) -> list[Line]:
    """The commands that deal with what was left."""
    again = f"agentls undo {'--redo ' * redo}--turn {result.turn_id}"
    hints = []
    if result.conflicts:
        hints.append(f"Once the conflicts are gone: {again}")
        hints.append(f"To leave them and go on to other turns: {again} --skip")
    if result.unclear:
        hints.append(f"To revert an unclear file after all: {again} --include PATH")
    return [[(hint, "dim")] for hint in hints]


def net_change_lines(net: NetChange) -> list[Line]:
    """Each file that a turn changed, with the lines added and removed."""
    lines: list[Line] = [[(f"{counted(len(net.changes), 'file')} changed", "bold")]]
    for change in net.changes[:MAX_LISTED_FILES]:
        added = sum(len(lines_of(hunk.new_text)) for hunk in change.hunks)
        removed = sum(len(lines_of(hunk.old_text)) for hunk in change.hunks)
        kind = {"create": " new", "delete": " deleted", "move": f" → {change.new_path}"}
        counts = [(f" +{added}", "green"), (f" -{removed}", "red")] if added or removed else []
        lines.append(["  " + one_line(change.path), (kind.get(change.kind, ""), "dim"), *counts])
    if len(net.changes) > MAX_LISTED_FILES:
        lines.append([(f"  and {len(net.changes) - MAX_LISTED_FILES:,} more", "dim")])
    return lines if net.changes else []


def changed_lines(verb: str, paths: Sequence[str]) -> list[Line]:
    return [[(f"{verb} ", "green"), path] for path in paths]
