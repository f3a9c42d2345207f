"""The prompts in `texts/`."""

from functools import cache
from importlib.resources import files


@cache
def text(name: str) -> str:
    return files("agentls.turn.prompt").joinpath("texts", f"{name}.md").read_text("utf-8").strip()
