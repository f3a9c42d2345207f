"""JSON and file names can carry lone surrogates, which UTF-8 cannot."""

import json
from typing import TypeVar

T = TypeVar("T")


def whole_characters(text: str) -> str:
    """Joins surrogate pairs, and puts U+FFFD for a lone half."""
    return (
        text
        if text.isascii()
        else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    )


def whole_json(value: T) -> T:
    """`whole_characters` for every string in a JSON value."""
    clean: T = json.loads(whole_characters(json.dumps(value, ensure_ascii=False)))
    return clean
