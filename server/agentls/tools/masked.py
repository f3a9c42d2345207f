"""A model sees marks in the place of secrets. No mark may reach a file."""

from collections.abc import Mapping

from agentls.masking.marks import MARK
from agentls.tools.base import ToolError


def refuse_marks(written: str, present: str = "") -> None:
    """`present` is the text that is replaced, in which a mark is only text."""
    restore(written, {mark: None for mark in MARK.findall(written) if mark not in present})


def restore(written: str, originals: Mapping[str, str | None]) -> str:
    if lost := next((m for m in MARK.findall(written) if originals.get(m, m) is None), None):
        raise ToolError(
            f"Refused: {lost} is a mask over a secret, and would be used in its place. Change "
            "the text around it with edit_file, which keeps the secret in the file that has it."
        )
    return MARK.sub(lambda mark: originals.get(mark[0]) or mark[0], written)
