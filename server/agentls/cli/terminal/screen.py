"""Lines of styled text on a stream. This plain kind serves pipes and files, without `rich`."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Literal, TextIO

from agentls.cli.terminal.text import inert

Span = str | tuple[str, str]
"""Text, or text and the name of a `rich` style."""
Line = Sequence[Span]
Fit = Literal["wrap", "words", "crop"]


def text_of(span: Span) -> str:
    return inert(span if isinstance(span, str) else span[0])


class Screen:
    is_terminal = False

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def say(self, *spans: Span) -> None:
        self.show([spans])

    def warn(self, message: str) -> None:
        self.say(("warning: ", "yellow"), message)

    def show(self, lines: Iterable[Line], *, fit: Fit = "wrap") -> None:
        """On a terminal, a line that is too long will `wrap`, break at `words`, or `crop`."""
        self._stream.writelines("".join(map(text_of, line)) + "\n" for line in lines)
        self._stream.flush()

    def set_footer(self, lines: Sequence[Line], step: str | None = None) -> None:
        """What stays below the output while the screen is live, with a spinner for `step`."""

    def set_unfinished(self, text: str) -> None:
        """The line that the model is still writing."""

    @contextmanager
    def live(self) -> Iterator[None]:
        yield

    @contextmanager
    def dialogue(self) -> Iterator["Screen"]:
        """A screen for a prompt. Other output waits until the prompt is over."""
        yield self
