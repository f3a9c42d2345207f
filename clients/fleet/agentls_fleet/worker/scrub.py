"""Takes the worker's keys out of whatever leaves it."""

import os
import re

MIN_SECRET_CHARS = 8
_SECRET_NAME = re.compile(r"SECRET|PASSW|AUTHORIZATION|(KEY|TOKEN)(_DATA)?$", re.IGNORECASE)
_USER_INFO = re.compile(r"(?<=://)[^/\s@'\"\\]+@")


def without_keys(text: str) -> str:
    for name, value in os.environ.items():
        if len(value) >= MIN_SECRET_CHARS and _SECRET_NAME.search(name):
            text = text.replace(value, f"[{name}]")
    return text


def brief(text: str, limit: int = 600) -> str:
    """For Temporal. A long text keeps its start and its end, where causes stand."""
    text = _USER_INFO.sub("", without_keys(text.strip())).encode(errors="replace").decode()
    return text if len(text) <= limit else f"{text[: limit // 3]} … {text[-limit * 2 // 3 :]}"
