"""Finding known values in a text: whole, in part, escaped or encoded."""

import base64
import html
import json
import re
import shlex
from collections.abc import Iterable, Iterator
from urllib.parse import quote, quote_plus

from ahocorasick_rs import AhoCorasick, Implementation

from agentls.masking.shapes import Span
from agentls.masking.values import MIN_SECRET_CHARS, UNNAMED, Value
from agentls.masking.words import is_secret_name, looks_random

FRAGMENT_CHARS = 10
"""So much of a value is recognised alone, where output was cut, wrapped or paged."""
WORDY_FRAGMENT_CHARS = 20
MAX_PATTERNS = 100_000
"""Further values are found only whole and as they are spelt."""
MAX_SPELT_CHARS = 16_000
MAX_NAME_CHARS = 100

_NAME_BEFORE = re.compile(r"""(?<![\w.-])[-.]*+([\w.-]++)\\?["']?[ \t]*[=: ][ \t]*\\?["']?\Z""")
_USER_BEFORE = re.compile(r"://[^/\s:@]*:\Z")
_ODD = re.compile(r"[a-z]\d+[a-z].*[^\w\s./:-]|[^\w\s./:-].*[a-z]\d+[a-z]", re.IGNORECASE)
"""As in a password whose symbols break it into short pieces."""
# What xxd, hexdump and od print: an offset, and then bytes.
_DUMP = re.compile(r"(?:^[0-9a-f]{6,8}:? +\S.*\n?)+", re.MULTILINE)
_DUMPED_HEX = re.compile(r"^\S+((?: {1,2}[0-9a-f]{2,4}\b){1,16})", re.MULTILINE)


class Known:
    """Never changes, so whatever was masked with one can be kept for as long as it is in use."""

    def __init__(self, values: Iterable[Value]) -> None:
        self.edition = object()
        """Stands for it in caches, which would otherwise keep it alive."""
        anywhere: set[str] = set()
        self._names: dict[str, set[str]] = {}
        for text, beside in values:
            if beside is None:
                anywhere.add(text)
            else:
                self._names.setdefault(text, set()).add(beside)
            if len(anywhere) < MAX_PATTERNS and len(text) <= MAX_SPELT_CHARS:
                anywhere.update(_encoded(text.encode()), () if beside else _spellings(text))
        for text in anywhere.intersection(self._names):
            del self._names[text]
        self._finder = None
        if patterns := [*anywhere, *self._names]:
            self._finder = AhoCorasick(patterns, implementation=Implementation.ContiguousNFA)

    def spans(self, text: str) -> Iterator[Span]:
        yield from self._found(text)
        for dump in _DUMP.finditer(text) if self._finder else ():
            digits = "".join(_DUMPED_HEX.findall(dump[0]))
            characters = "".join(line.partition(" ")[2] for line in dump[0].split("\n"))
            if any(self._found(f"{digits}\n{characters}".replace(" ", ""))):
                yield dump.span()

    def _found(self, text: str) -> Iterator[Span]:
        if self._finder:
            for _, start, end in self._finder.find_matches_as_indexes(text, overlapping=True):
                names = self._names.get(text[start:end])
                if names is None or _is_assigned(text, start, end, names):
                    yield start, end


def _is_assigned(text: str, start: int, end: int, names: set[str]) -> bool:
    before, after = text[max(start - MAX_NAME_CHARS, 0) : start], text[end : end + 1]
    if after == "@" and _USER_BEFORE.search(before):
        return UNNAMED in names
    if after.isalnum() or after == "_" or not (match := _NAME_BEFORE.search(before)):
        return False
    return match[1] in names or (UNNAMED in names and is_secret_name(match[1]))


def _spellings(text: str) -> Iterator[str]:
    escaped = json.dumps(text)[1:-1]
    yield from (escaped, escaped.replace("/", "\\/"), repr(text)[1:-1], html.escape(text))
    yield from (quote(text), quote(text, safe=""), quote_plus(text))
    yield shlex.quote(text).strip("'") or text
    yield from filter(_is_telling, _windows(text, FRAGMENT_CHARS))
    yield from _windows(text, WORDY_FRAGMENT_CHARS)


def _is_telling(fragment: str) -> bool:
    return not fragment.isdigit() and (looks_random(fragment) or bool(_ODD.search(fragment)))


def _encoded(data: bytes) -> Iterator[str]:
    if len(data) < MIN_SECRET_CHARS:
        return
    yield from (data.hex(), *_windows(data.hex(), 2 * FRAGMENT_CHARS, step=4))
    # Base64 spells a value in three ways, by where it starts. Its ends mix with its neighbours.
    for shift in range(3):
        bits = 8 * (shift + len(data))
        own = base64.b64encode(bytes(shift) + data).decode()[(8 * shift + 5) // 6 : bits // 6]
        yield from (own, *_windows(own, 12, step=4))


def _windows(text: str, size: int, step: int = 1) -> Iterator[str]:
    return (text[start : start + size] for start in range(0, len(text) - size + 1, step))
