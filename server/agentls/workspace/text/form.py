"""Between a file's own form and the plain form that models see: LF line ends and no BOM."""

from agentls.workspace.text.diff import spans, split_lines

BOM = "\ufeff"


def plain(raw: str) -> str:
    return raw.removeprefix(BOM).replace("\r\n", "\n")


def decode(data: bytes) -> str:
    """The plain form, for showing and comparing."""
    return plain(data.decode(errors="replace"))


def exact_text(data: bytes) -> str | None:
    """The plain form, if `encode_like` can give these bytes back."""
    try:
        return None if is_binary(data) else plain(data.decode())
    except UnicodeDecodeError:
        return None


def is_binary(data: bytes) -> bool:
    return b"\0" in data[:8192]


def same(one: str | None, other: str | None) -> bool:
    """Compares plain texts. Neovim shows an empty file as one empty line."""
    return one == other or (one in ("", "\n") and other in ("", "\n"))


def encode_like(data: bytes, text: str) -> bytes:
    return restyle(data.decode(errors="replace"), text).encode(errors="surrogatepass")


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
