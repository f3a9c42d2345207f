"""Between a file's bytes and its characters, in whatever encoding it has."""

import codecs
from functools import lru_cache

MAX_SAMPLE_BYTES = 200_000
_WIDE = {
    codecs.BOM_UTF32_LE: "utf-32-le",
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}


def encoding_of(data: bytes) -> str | None:
    """A codec that leaves any BOM in the text; None for a binary file."""
    if b"\0" in data[:8192]:
        return _guess(data[:8192])
    if is_utf8(data) or data.startswith(codecs.BOM_UTF8):
        return "utf-8"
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
        return text.encode(errors="surrogatepass")
    old = like.decode(codec, errors="replace")
    if old.encode(codec, errors="replace") == like:
        return text.encode(codec)
    # Shift-JIS has two spellings for some characters. Each keeps the one that the file uses.
    spellings, at = {}, 0
    for character in old:
        size = len(character.encode(codec))
        spellings[character], at = like[at : at + size], at + size
    return b"".join(spellings.get(character) or character.encode(codec) for character in text)


@lru_cache(32)
def _guess(sample: bytes) -> str | None:
    import chardet

    codec = chardet.detect(
        sample,
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
        compat_names=False,
    )["encoding"]
    if codec in ("utf-16", "utf-32"):
        # These two would write the machine's byte order, whatever the file's is.
        return next(name for bom, name in _WIDE.items() if sample.startswith(bom))
    return codec and codec.removesuffix("-sig")
