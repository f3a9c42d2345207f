"""Telling a secret from an ordinary word, by its spelling and by the name that it stands under."""

import re

_PIECE = re.compile(r"[A-Za-z0-9]{6,}")
_WORD = re.compile(
    r"(?:[A-Z]{0,4}[a-z]{2,16}(?:[A-Z][a-z]{2,16})*[A-Z]{0,4}|[A-Z]{1,16})\d{0,3}|\d{1,8}"
)
_SECRET_NAME = re.compile(
    r"secret|passw|passphrase"
    r"|(?:token|keys?|pass|pwd|salt|auth|credentials?|cookie|dsn|jwt|(?<![a-z])(?:pat|pin))"
    r"(?:[_.-]?(?:\d+|base|data|value|dev|test|prod|live|old|new))?$",
    re.IGNORECASE,
)


def looks_random(text: str) -> bool:
    """Whether some part of it is neither a word nor a short number."""
    return not all(map(_WORD.fullmatch, _PIECE.findall(text)))


def is_secret_name(name: str) -> bool:
    return bool(_SECRET_NAME.search(name))
