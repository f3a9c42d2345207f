"""What an undo or a merge did to files, and what it left alone."""

from collections.abc import Sequence

from agentls.cli.terminal.screen import Line
from agentls_protocol.changes import FileProblem, UndoResult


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


def changed_lines(verb: str, paths: Sequence[str]) -> list[Line]:
    return [[(f"{verb} ", "green"), path] for path in paths]
