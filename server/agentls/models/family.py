"""A model's family, told from its name: it chooses the prompt's variant and the edit tools."""

import re
from typing import Literal

Family = Literal["claude", "gpt", "gemini", "other"]

_NAMES: dict[Family, str] = {
    "claude": r"claude|\b(?:opus|sonnet|haiku)\b",
    # Not gpt-oss, gpt-2, gpt-3.5 or gpt4all, which do not know the patch format.
    "gpt": r"\b(?:chat)?gpt-?(?:[4-9]|[1-2]\d)(?!all)|\bcodex\b|^o[1-9]\b",
    "gemini": r"gemini",
}


def family_of(name: str) -> Family:
    """`name` may start with a provider or a vendor, as in `openrouter:openai/gpt-5`."""
    provider, _, model = name.lower().partition(":")
    model = (model or provider).rpartition("/")[2]
    return next((family for family, known in _NAMES.items() if re.search(known, model)), "other")
