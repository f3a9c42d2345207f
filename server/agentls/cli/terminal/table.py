"""Rows as aligned lines. Free text goes in the last column, which a terminal may crop."""

from collections.abc import Collection, Sequence

from rich.cells import cell_len

from agentls.cli.terminal.screen import Line, Span, text_of


def table(head: Sequence[str], rows: Sequence[Line], *, right: Collection[str] = ()) -> list[Line]:
    """`right` names the columns of numbers."""
    grid = [
        [(text_of(cell).replace("\n", " ").replace("\t", " "), _style(cell)) for cell in row]
        for row in [[(name, "bold") for name in head], *rows]
    ]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*grid, strict=True)]
    lines: list[Line] = []
    for row in grid:
        line: list[Span] = []
        for name, width, cell in zip(head, widths, row, strict=True):
            gap = " " * (width - cell_len(cell[0]))
            line += [gap, cell, "  "] if name in right else [cell, gap + "  "]
        lines.append(line[:-1])
    return lines


def _style(cell: Span) -> str:
    return "" if isinstance(cell, str) else cell[1]
