"""Between a file's own form and the plain form that models see: LF line ends and no BOM."""

from agentls.workspace.text.diff import spans, split_lines
from agentls.workspace.text.encoding import characters, encode_as, encoding_of, is_utf8

BOM = "\ufeff"
_EDITORS_ENCODINGS = (
    *("utf-8", "latin-1", "cp1252", "cp1250", "cp1251", "iso-8859-2", "iso-8859-15"),
    *("cp932", "shift_jis", "euc-jp", "gb18030", "big5", "cp949"),
)


def plain(raw: str) -> str:
    return raw.removeprefix(BOM).replace("\r\n", "\n")


def decode(data: bytes) -> str:
    """The plain form, for showing and comparing."""
    return plain(characters(data))


def exact_text(data: bytes, like: bytes = b"") -> str | None:
    """The plain form, if `encode_like` can give these bytes back. `like` is an earlier version."""
    if is_utf8(data):
        return plain(data.decode())
    try:
        like = data if is_utf8(like) else like
        codec = encoding_of(like)
        raw = codec and data.decode(codec, "replace" if codec == "utf-8" else "strict")
        if raw and encode_as(like, raw) == data:
            return plain(raw)
    except UnicodeError:
        pass
    return None if like is data else exact_text(data)


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8192] and encoding_of(data) is None


def is_misreading(text: str, data: bytes) -> bool:
    """Whether an editor shows `data` as it is saved, but in another encoding than ours."""
    readings = (plain(data.decode(codec, "replace")) for codec in _EDITORS_ENCODINGS)
    return not is_utf8(data) and text != decode(data) and text in readings


def same(one: str | None, other: str | None) -> bool:
    """Compares plain texts. Neovim shows an empty file as one empty line."""
    return one == other or (one in ("", "\n") and other in ("", "\n"))


def encode_like(data: bytes, text: str) -> bytes:
    """In UTF-8 if the file's encoding cannot hold the text, as may happen to a user's typing."""
    raw = restyle(characters(data), text)
    try:
        return encode_as(data, raw)
    except UnicodeError:
        return raw.encode(errors="surrogatepass")


def restyle(raw: str, text: str) -> str:
    """The plain `text` with the BOM and the line ends of `raw`."""
    bom = BOM if raw.startswith(BOM) else ""
    crlf = raw.count("\r\n")
    if not crlf:
        return bom + text
    if crlf == raw.count("\n"):
        return bom + text.replace("\n", "\r\n")
    old, new = split_lines(raw.removeprefix(BOM)), split_lines(text)
    lines, done = [bom], 0
    for span in spans(split_lines(plain(raw)), new):
        lines += old[done : span.start]
        for index, line in enumerate(span.lines, span.start):
            # A line ends like the one that it replaces, or else like the one above.
            like = old[max(0, min(index, span.end - 1))]
            lines.append(line.replace("\n", "\r\n") if like.endswith("\r\n") else line)
        done = span.end
    return "".join(lines + old[done:])
