"""Between a file's bytes and its characters, in whatever encoding it has."""

import codecs
import sys
from functools import lru_cache

MAX_SAMPLE_BYTES = 200_000
_STRAY = "\ufffd"
_AS_BROWSERS_READ = {
    "Shift_JIS": "cp932",
    "EUC-KR": "cp949",
    "Big5": "cp950",
    "windows-874": "cp874",
}
_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def encoding_of(data: bytes) -> str | None:
    """A codec that leaves any BOM in the text; None for a binary file."""
    if is_utf8(data):
        return "utf-8"
    if wide := next((codec for bom, codec in _WIDE.items() if data.startswith(bom)), None):
        return wide
    if b"\0" in data[:8192]:
        return None
    # ASCII lines say nothing of the encoding, and editing them must not change the guess.
    telling = b"".join(line for line in data.splitlines(keepends=True) if not line.isascii())
    return _guess(telling[:MAX_SAMPLE_BYTES])


def is_utf8(data: bytes) -> bool:
    try:
        data.decode()
    except UnicodeDecodeError:
        return False
    return b"\0" not in data[:8192]


def characters(data: bytes) -> str:
    return data.decode(encoding_of(data) or "utf-8", errors="replace")


def encode_as(like: bytes, text: str) -> bytes:
    """In the encoding of `like`. Raises `UnicodeError` if that lacks one of the characters."""
    codec = encoding_of(like) or "utf-8"
    if codec == "utf-8":
        return text.encode(errors="surrogatepass") if is_utf8(like) else _with_strays(like, text)
    old = like.decode(codec, errors="replace")
    if old.encode(codec, errors="replace") == like:
        return text.encode(codec)
    # Shift-JIS has two spellings for some characters. Each keeps the one that the file uses.
    spellings, at = {}, 0
    for character in old:
        size = len(character.encode(codec))
        spellings[character], at = like[at : at + size], at + size
    return b"".join(spellings.get(character) or character.encode(codec) for character in text)


def _with_strays(like: bytes, text: str) -> bytes:
    """Bytes that are not UTF-8 show as U+FFFD, and stay for as long as their line does."""
    known = {line.decode(errors="replace"): line for line in like.split(b"\n")}
    lines = text.split("\n")
    if any(_STRAY in line and line not in known for line in lines):
        raise UnicodeEncodeError("utf-8", _STRAY, 0, 1, "it stands for an unknown byte")
    return b"\n".join(known.get(line) or line.encode(errors="surrogatepass") for line in lines)


@lru_cache(32)
def _guess(sample: bytes) -> str:
    # Every detector rules UTF-8 out at the first stray byte, however much of it is well-formed.
    text = sample.decode(errors="replace")
    strays = text.count(_STRAY)
    if len(text) - len(text.encode("ascii", "ignore")) - strays >= strays:
        return "utf-8"
    # chardetng is the better one on a few Western words, but has no wheels for newer Pythons.
    if sys.version_info < (3, 14):
        from chardetng_py import detect  # type: ignore[import-untyped]

        name = detect(sample)
    else:
        from chardet import EncodingEra, detect

        guess = detect(sample, encoding_era=EncodingEra.MODERN_WEB, prefer_superset=True)
        name = guess["encoding"] or "cp1252"
    return codecs.lookup(_AS_BROWSERS_READ.get(name, name)).name
