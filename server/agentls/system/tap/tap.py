"""The one interface to a system's way of holding a command's writes until they have been seen."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

Kind = Literal["open", "create", "alter", "truncate", "remove", "move", "swap", "run", "unknown"]


class Call(NamedTuple):
    """It may yet fail. Paths are real, and as the command sees them."""

    kind: Kind
    path: str = ""
    source: str = ""
    """Of a move or a swap."""
    if_present: bool = True
    if_absent: bool = True
    """Whether it can succeed when `path` exists, and when it does not."""
    link: bool = False
    """What it creates may be a symbolic link."""


class Tap(Protocol):
    """For one command. This is bookkeeping and no boundary: a racing thread can change a path."""

    @property
    def fds(self) -> Sequence[int]:
        """To be passed to the command."""

    @property
    def ended(self) -> bool:
        """No further call will come."""

    def wrap(self, argv: Sequence[str]) -> Sequence[str]:
        """What to start in place of `argv`, whose first word is a path."""

    def next(self, seconds: float | None, wake: int | None = None) -> Call | None:
        """Blocking. None after that time, or once `wake` is readable. The call awaits `answer`."""

    def answer(self, *, allow: bool) -> None: ...

    def stop(self) -> None:
        """From any thread, once the command has ended or been killed."""

    def close(self) -> None: ...
