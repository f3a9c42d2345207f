"""Prints figures so that they read in a terminal and paste into the docs."""

import os
from collections.abc import Sequence


def number(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.0f}" if value >= 100 or value == int(value) else f"{value:.1f}"


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the head."""
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    ruled = [rows[0], ["-" * width for width in widths], *rows[1:]]
    return "\n".join(f"| {' | '.join(map(str.ljust, row, widths))} |" for row in ruled)


def machine(load_before: float) -> str:
    load = f"{load_before:.1f} before and {os.getloadavg()[0]:.1f} after"
    return f"{os.cpu_count()} cores, with a load average of {load}"
