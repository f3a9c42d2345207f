"""Credentials that are recognised by their shape, wherever they come from."""

import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from agentls.masking.words import looks_random

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

Span = tuple[int, int]

PUBLIC_BLOCK = re.compile(
    r"-----BEGIN (?:CERTIFICATE|(?:RSA )?PUBLIC KEY)-----[A-Za-z0-9+/=\s\\]*+-----END"
)
# The rule set wants a credential whole. These also find what a cut or a page has left of one.
_KEY_BLOCK = re.compile(
    r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?:(?!-----).){0,16000}+)", re.DOTALL
)
_KEY_PART = re.compile(r"(?:\\[rn])*([A-Za-z0-9+/]{16,}=*|[A-Za-z0-9+/]+=+(?=\s|\\|$))")
_KEY_LINE = re.compile(
    r"^(?:\d+\t|\S*[:-]\d+[:-] ?|[+-])?[ \t]*([A-Za-z0-9+/]{64}(?:[A-Za-z0-9+/]{6})?)\r?$",
    re.MULTILINE,
)
_BY_CONTEXT = (
    re.compile(r"(sk-(?<![\w-]sk-)[\w-]{20,}|gh[pousr]_\w{20,}|A[KS]IA[A-Z0-9]{16}\b)"),
    re.compile(r"""://[^/\s:@]{0,200}:(?![$%{<])([^/\s"'@]{6,200})@"""),
    re.compile(r"(?:Bearer|bearer|Basic|basic) ([\w.~+/-]{16,}=*)"),
)
# Only for speed: the rule set takes a while to load, and most texts hold nothing like a token.
_LONG_RUN = re.compile(r"[\w+-]{20,}", re.ASCII)
_HASH = re.compile(r"[0-9a-f]+")


class Shapes:
    """Kingfisher's rules. Only its offline scanner is used, never its validation. Blocking."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._lock = threading.Lock()
        self._scanner: Scanner | None = None

    def spans(self, text: str) -> Iterator[Span]:
        for block in _KEY_BLOCK.finditer(text):
            parts = _KEY_PART.finditer(text, *block.span(1))
            yield from (part.span(1) for part in parts if looks_random(part[1]))
        for pattern in _BY_CONTEXT:
            yield from (match.span(1) for match in pattern.finditer(text) if looks_random(match[1]))
        if any(map(_may_be_token, _LONG_RUN.finditer(text))):
            yield from self._by_rules(text)
        for line in _KEY_LINE.finditer(text):
            if line[1] not in (line[1].lower(), line[1].upper()):
                yield line.span(1)

    def _by_rules(self, text: str) -> Iterator[Span]:
        data, secrets = text.encode(), set()
        for finding in self._loaded().scan(data):
            # The others only help to check a credential, as an account's name does.
            if finding.visible or "-secret" in finding.rule_id:
                where = finding.location
                spelt = data[where["start_offset"] : where["end_offset"]].decode(errors="ignore")
                secrets.add(spelt if finding.is_base64_encoded else finding.secret)
        for secret in secrets:
            if looks_random(secret) and "PRIVATE KEY" not in secret:
                yield from (match.span() for match in re.finditer(re.escape(secret), text))

    def _loaded(self) -> "Scanner":
        with self._lock:
            if self._scanner is None:
                from kingfisher_sdk import Rules, Scanner

                self._scanner = Scanner(
                    Rules(cache_dir=os.environ.get("KF_RULE_CACHE_DIR") or self._cache)
                )
            return self._scanner


def _may_be_token(run: re.Match[str]) -> bool:
    if _HASH.fullmatch(run[0]):
        return any(sign in run.string[max(run.start() - 3, 0) : run.start()] for sign in "=:\"'")
    return looks_random(run[0])
