"""What a person types, pipes in or names as a file."""

import os
import sys
from argparse import ArgumentTypeError
from typing import Any

from pydantic_core import from_json

from agentls.workspace.text.encoding import characters
from agentls_protocol.errors import AgentlsError

MAX_INPUT_BYTES = 20 * 1024 * 1024


def words(typed: str) -> str:
    """An argument that goes to the daemon as text, which must be valid Unicode."""
    return os.fsencode(typed).decode(errors="replace")


def json_or_text(typed: str) -> Any:
    try:
        return _load(words(typed))
    except ValueError:
        return words(typed)


def numbers(typed: str) -> list[int]:
    parts = typed.replace(",", " ").split()
    if not parts or not all(part.isdecimal() for part in parts):
        raise ArgumentTypeError("it must be numbers with commas between them, such as 0,2")
    return [int(part) for part in parts]


def names(typed: str) -> list[str]:
    return words(typed).replace(",", " ").split()


def read_bytes(name: str, limit: int = MAX_INPUT_BYTES) -> bytes:
    """The file's content; `-` is stdin."""
    shown = "stdin" if name == "-" else name
    try:
        with open(0 if name == "-" else name, "rb", closefd=name != "-") as file:
            if file.isatty():
                print("agentls: reading the terminal until Ctrl-D", file=sys.stderr)
            data = file.read(limit + 1)
    except OSError as error:
        raise AgentlsError("invalid_params", f"Cannot read {shown}: {error.strerror}.") from None
    if len(data) > limit:
        raise AgentlsError("invalid_params", f"{shown} is over the limit of {limit >> 20} MiB.")
    return data


def read_text(name: str, limit: int = MAX_INPUT_BYTES) -> str:
    text = characters(read_bytes(name, limit)).removeprefix("\ufeff")
    if "\0" in text:
        raise AgentlsError("invalid_params", f"{'stdin' if name == '-' else name} is not text.")
    return text


def parse_object(text: str, source: str) -> dict[str, Any]:
    try:
        value = _load(text)
    except ValueError as error:
        raise AgentlsError("invalid_params", f"{source} is not valid JSON: {error}") from None
    if not isinstance(value, dict):
        raise AgentlsError("invalid_params", f"{source} must be a JSON object.")
    return value


def message(typed: str) -> str:
    """The argument, or for `-` the piped text."""
    text = read_text("-") if typed == "-" else words(typed)
    if not text.strip():
        raise AgentlsError("invalid_params", "The text is empty.")
    return text


def _load(text: str) -> Any:
    """pydantic's parser bounds the depth at what it can send on."""
    return from_json(text, allow_inf_nan=False)
