"""Shapes text for people, the same way in each front end."""

import re


def clip(line: str, width: int) -> str:
    return line if len(line) <= width else f"{line[: width - 1]}…"


def fenced(text: str, language: str = "") -> str:
    """A Markdown code block that nothing in `text` can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
