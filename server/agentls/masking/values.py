"""The values in a secret file or variable that are worth masking, and where."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from agentls.masking.shapes import PUBLIC_BLOCK
from agentls.masking.words import is_secret_name, looks_random
from agentls.workspace.disk.credentials import credentials
from agentls.workspace.disk.secrets import is_settings

MIN_SECRET_CHARS = 6
MIN_RANDOM_CHARS = 8
MIN_PHRASE_CHARS = 16
UNNAMED = "secret"
"""Stands for any name that says so."""

_ASSIGNMENT = re.compile(
    r"""(?<![\w.-])([\w.-]++)["']?[ \t]*[=:][ \t]*+(?![{\[]|//)"""
    r"""(?:"((?:\\.|[^"\\])*+)"|'([^']*+)'|([^\n]*))""",
    re.DOTALL,
)
_COMMENT = re.compile(r"\s#.*|[,;]\s*$")
_ARMOUR = re.compile(r"-----(?:BEGIN|END) [A-Z0-9 ]+-----")
_LINE_END = re.compile(r"\\r|\\n|\n")
_TOKEN = re.compile(r"[\w+/-]{20,}=*")
# As .netrc and .pgpass write one.
_PASSWORD = re.compile(r"\bpassword\s+(\S+)|^(?:[^\s:=]+:){4}(.+)", re.MULTILINE)
_URL = re.compile(r"[\w+.:-]{1,40}://")
_URL_PASSWORD = re.compile(r"://[^/\s:@]*:([^/\s]+)@")
_PARAMETER = re.compile(r"(?<![\w-])([\w-]++)=([^&;,\s]+)")
_NOTHING = re.compile(
    r"true|false|yes|no|on|off|null|none|\$\{?\w+\}?|\$\(.*\)|\W*"
    r"|(?:\w+://)?(?:localhost|127\.0\.0\.1|0\.0\.0\.0)(?::\d+)?[/a-z\d]{0,16}",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"[a-z_-]{1,11}|[A-Z][a-z]{1,10}|[A-Z_]{1,11}|[\d.]{1,7}")
_ONE_WORD = re.compile(r"[\w.-]{1,12}")
_PLACE = re.compile(r"(?:~|\.{0,2}|[A-Z]:)[/\\].*|[\w.@-]+\.[a-z]{2,8}(?::\d+)?")
_PUBLIC_NAME = re.compile(
    r"name|host|ur[il]|dir|path|file|env|mode|level|region|zone|user|bucket|db|database|module"
    r"|project|title|type|driver|mail|domain|origin|tz|lang|version|image|class|backend|prefix"
    r"|queue|table|topic|provider|branch|app|service|desktop|description|context|cluster",
    re.IGNORECASE,
)


class Value(NamedTuple):
    text: str
    beside: str | None = None
    """It could be an ordinary word, so it is masked only where it is assigned to this name."""


def values_of_file(name: str, text: str) -> Iterator[Value]:
    text = PUBLIC_BLOCK.sub("", text.replace("\r", "\n"))
    for credential in credentials(text):
        yield from values_of(UNNAMED, credential)
    if is_settings(name):
        return
    for match in _ASSIGNMENT.finditer(text):
        key, double, single, bare = match.groups("")
        yield from values_of(key, double or single or _COMMENT.sub("", bare))
        if "\\" in double:
            yield from values_of(key, re.sub(r"""\\([\\"'$/])""", r"\1", double))
    rest = _ASSIGNMENT.sub("", text)
    for in_netrc, in_pgpass in _PASSWORD.findall(text):
        yield from values_of(UNNAMED, in_netrc or in_pgpass)
    for line in rest.split("\n"):
        yield from (Value(token) for token in _TOKEN.findall(line) if looks_random(token))
        if rest == text and not line.startswith("#"):
            yield from values_of(UNNAMED, line)


def values_of(name: str, value: str) -> Iterator[Value]:
    """A value of several lines counts line by line, since tools number and page them."""
    lines = _LINE_END.split(_ARMOUR.sub("", PUBLIC_BLOCK.sub("", value)))
    for line in map(str.strip, lines):
        if not _NOTHING.fullmatch(line):
            yield from _within(line)
            yield from _whole(name, line)


def _within(line: str) -> Iterator[Value]:
    """The parts of a URL or a connection string that a program may print alone."""
    for password in _URL_PASSWORD.findall(line):
        yield from _whole(UNNAMED, password)
        yield from _whole(UNNAMED, unquote(password))
    for name, value in _PARAMETER.findall(line):
        if is_secret_name(name) and not _NOTHING.fullmatch(value):
            yield from _whole(name, value)
    if _URL.match(line) or " " in line:
        pieces = re.findall(rf"[\w+-]{{{MIN_RANDOM_CHARS},}}", line)
        yield from (Value(piece) for piece in pieces if looks_random(piece))


def _whole(name: str, value: str) -> Iterator[Value]:
    random = len(value) >= MIN_RANDOM_CHARS and looks_random(value)
    # A path may hold a hash, but a key in Base64 may start with a slash as well.
    place = _PLACE.fullmatch(value) and (not random or value.count("/") > len(value) / 16)
    if _URL.match(value) or (place and not (random and is_secret_name(name))):
        yield Value(value, name)
    elif random:
        yield Value(value)
    elif is_secret_name(name):
        distinct = len(value) >= MIN_SECRET_CHARS and not _PLAIN.fullmatch(value)
        yield Value(value, None if distinct else name)
    elif len(value) >= MIN_PHRASE_CHARS and not _PUBLIC_NAME.search(name):
        yield Value(value)
    elif not _ONE_WORD.fullmatch(value):
        yield Value(value, name)
