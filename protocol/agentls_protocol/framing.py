"""How messages are cut out of a byte stream: LSP's headers, or ACP's lines."""

from agentls_protocol.errors import AgentlsError

MAX_MESSAGE_BYTES = 64 * 1024 * 1024
MAX_HEADER_BYTES = 4096
_TOO_LARGE = f"A message is over the limit of {MAX_MESSAGE_BYTES} bytes."


class FramingError(AgentlsError):
    """The stream cannot be read any further."""

    def __init__(self, message: str) -> None:
        super().__init__("parse_error", message)


def encode_frame(body: bytes) -> bytes:
    return b"Content-Length: %d\r\n\r\n%b" % (len(body), body)


def encode_line(body: bytes) -> bytes:
    """`body` must hold no line break, which compact JSON never does."""
    return body + b"\n"


class FrameDecoder:
    """Reads `Content-Length` frames, however the bytes are split."""

    def __init__(self) -> None:
        self._buffer = bytearray()
        self._length: int | None = None

    def feed(self, data: bytes) -> list[bytes]:
        """The bodies that `data` completes.

        Good bodies before a fault are returned, and the next call raises it, even with no data.
        """
        self._buffer += data
        bodies: list[bytes] = []
        try:
            while (body := self._take()) is not None:
                bodies.append(body)
        except FramingError:
            if not bodies:
                raise
        return bodies

    def _take(self) -> bytes | None:
        buffer = self._buffer
        if self._length is None:
            end = buffer.find(b"\r\n\r\n", 0, MAX_HEADER_BYTES)
            if end < 0:
                _check_partial_header(bytes(buffer[:MAX_HEADER_BYTES]))
                return None
            self._length = _content_length(bytes(buffer[:end]))
            del buffer[: end + 4]
        if len(buffer) < self._length:
            return None
        body = bytes(buffer[: self._length])
        del buffer[: self._length]
        self._length = None
        return body


class LineDecoder(FrameDecoder):
    """Reads one message from each line that is not blank."""

    def __init__(self) -> None:
        super().__init__()
        self._searched = 0

    def _take(self) -> bytes | None:
        buffer = self._buffer
        while (end := buffer.find(b"\n", self._searched, MAX_MESSAGE_BYTES + 1)) >= 0:
            line = bytes(buffer[:end]).strip()
            del buffer[: end + 1]
            self._searched = 0
            if line:
                return line
        if len(buffer) > MAX_MESSAGE_BYTES:
            raise FramingError(_TOO_LARGE)
        self._searched = len(buffer)
        return None


def _check_partial_header(start: bytes) -> None:
    """Fail now on the usual mistakes, which would otherwise wait for ever."""
    if start.startswith((b"{", b"[")):
        raise FramingError("A message has no Content-Length header. For ACP, run `agentls acp`.")
    if b"\n\n" in start:
        raise FramingError("Header lines must end with CRLF.")
    if len(start) >= MAX_HEADER_BYTES:
        raise FramingError(f"A header is over the limit of {MAX_HEADER_BYTES} bytes.")


def _content_length(header: bytes) -> int:
    _check_partial_header(header)
    fields = (line.partition(b":") for line in header.lower().split(b"\r\n"))
    values = {value.strip() for name, _, value in fields if name.strip() == b"content-length"}
    if len(values) != 1:
        raise FramingError("A message needs exactly one Content-Length header.")
    if not (value := values.pop()).isdigit():
        raise FramingError("Content-Length must be a number of bytes.")
    if int(value) > MAX_MESSAGE_BYTES:
        raise FramingError(_TOO_LARGE)
    return int(value)
