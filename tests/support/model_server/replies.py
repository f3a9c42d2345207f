"""What a script is made of."""

import itertools
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

Calls = Sequence[tuple[str, dict[str, Any] | str]]
"""Tool names and arguments. A string is sent as it is, so it may be broken JSON."""


@dataclass(frozen=True)
class Tokens:
    """What a reply reports. One that names none gets an honest count from the server."""

    input: int = 10
    """Cached tokens included."""
    output: int = 10
    cache_read: int = 0
    cache_write: int = 0


@dataclass(frozen=True)
class Text:
    """A reply of text: one event per chunk, with `delay` seconds between chunks."""

    chunks: Sequence[str] | str
    delay: float = 0.0
    usage: Tokens | None = None

    def __post_init__(self):
        if isinstance(self.chunks, str):
            object.__setattr__(self, "chunks", [self.chunks])

    @classmethod
    def numbered(cls, count, delay=0.0):
        """Chunks that all differ, so that loss or reordering shows."""
        return cls([f" w{n}" if n else "w0" for n in range(count)], delay)

    @classmethod
    def split(cls, text, count=1, delay=0.0):
        """`text` cut into `count` chunks, or into characters if it is shorter."""
        count = max(1, min(count, len(text)))
        cuts = [len(text) * n // count for n in range(count + 1)]
        return cls([text[a:b] for a, b in itertools.pairwise(cuts)], delay)

    @property
    def whole(self):
        return "".join(self.chunks)


@dataclass(frozen=True)
class ToolCalls:
    """A reply of one or more calls."""

    calls: Calls
    usage: Tokens | None = None

    @classmethod
    def one(cls, name, /, **arguments):
        return cls([(name, arguments)])


@dataclass(frozen=True)
class Answer:
    """Reasoning, text and calls in one reply, in that order."""

    text: Text | str = ""
    calls: Calls = ()
    reasoning: str = ""
    usage: Tokens | None = None
    cut_off: bool = False
    """End as a provider does at its output limit."""

    def __post_init__(self):
        if isinstance(self.text, str):
            object.__setattr__(self, "text", Text([self.text] if self.text else []))

    @classmethod
    def of(cls, reply):
        match reply:
            case str():
                return cls(reply)
            case Text():
                return cls(reply, usage=reply.usage)
            case ToolCalls():
                return cls(calls=reply.calls, usage=reply.usage)
        return reply


@dataclass(frozen=True)
class HttpError:
    """`message` goes into the dialect's error object, unless `body` replaces all of that."""

    status: int
    message: str = "scripted failure"
    headers: Mapping[str, str] = field(default_factory=dict)
    body: dict[str, Any] | str | None = None


@dataclass(frozen=True)
class Truncated:
    """The stream ends with no finish reason: inside the last call, or else after the text."""

    reply: Answer | Text | ToolCalls | str
    abrupt: bool = False
    """Drop the connection without ending the HTTP response."""


@dataclass(frozen=True)
class Raw:
    """Exactly these events: an object is one event, and bytes are sent as they are."""

    events: Sequence[dict[str, Any] | bytes]


@dataclass
class Held:
    """Waits for `release()`: before the response, or after `after` chunks of its text."""

    reply: Any = "released"
    after: int = 0
    released: threading.Event = field(default_factory=threading.Event, repr=False)

    def release(self):
        self.released.set()
