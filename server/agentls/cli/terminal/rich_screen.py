"""A screen on a terminal. `rich` only ever gets `Text`, in which it looks for no markup."""

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.spinner import Spinner
from rich.table import Table
from rich.text import Text

from agentls.cli.terminal.screen import Fit, Line, Screen, text_of
from agentls.cli.terminal.text import counted, inert, one_line

MAX_HELD_LINES = 5000
BAR_WIDTH = 24
_PERCENTAGE = re.compile(r"(.* local model.*): (\d{1,3})%")


class RichScreen(Screen):
    is_terminal = True

    def __init__(self, stream: TextIO) -> None:
        super().__init__(stream)
        self._console = Console(file=stream, markup=False, emoji=False, highlight=False)
        self._spinner = Spinner("dots", style="cyan")
        self._footer: Sequence[Line] = ()
        self._step: str | None = None
        self._unfinished = ""
        self._live: Live | None = None
        self._held: deque[tuple[Line, Fit]] | None = None
        self._dropped = 0

    def show(self, lines: Iterable[Line], *, fit: Fit = "wrap") -> None:
        if self._held is not None:
            for line in lines:
                self._dropped += len(self._held) == MAX_HELD_LINES
                self._held.append((line, fit))
        elif texts := [_styled(line) for line in lines]:
            self._console.print(
                Text("\n").join(texts),
                soft_wrap=fit == "wrap",
                no_wrap=fit != "words",
                overflow="ellipsis" if fit == "crop" else None,
            )

    def set_footer(self, lines: Sequence[Line], step: str | None = None) -> None:
        self._footer, self._step = lines, step

    def set_unfinished(self, text: str) -> None:
        self._unfinished = text

    @contextmanager
    def live(self) -> Iterator[None]:
        self._start()
        try:
            yield
        finally:
            self._stop()

    @contextmanager
    def dialogue(self) -> Iterator[Screen]:
        was_live = self._live is not None
        self._stop()
        held = self._held = deque(maxlen=MAX_HELD_LINES)
        try:
            yield RichScreen(self._stream)
        finally:
            self._held = None
            if self._dropped:
                self.say((f"({counted(self._dropped, 'line')} left out)", "dim"))
                self._dropped = 0
            for line, fit in held:
                self.show([line], fit=fit)
            if was_live:
                self._start()

    def _start(self) -> None:
        self._live = Live(
            _Drawing(self),
            console=self._console,
            transient=True,
            refresh_per_second=10,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start(refresh=True)
        self._console.show_cursor()  # Hidden, it would stay so after Ctrl-Z or a kill.

    def _stop(self) -> None:
        if self._live is not None:
            self._live.stop()
            self._live = None

    def draw(self) -> RenderableType:
        width, height = self._console.size
        parts: list[RenderableType] = []
        if self._unfinished:
            parts.append(Text(inert(self._unfinished[-width * height // 4 :])))
        for line in self._footer[: max(1, height - 2)]:
            text = _styled(line)
            text.no_wrap, text.overflow = True, "ellipsis"
            parts.append(text)
        if self._step is not None:
            parts.append(self._progress(one_line(self._step)))
        return Group(*parts)

    def _progress(self, step: str) -> Table:
        def cell(text: str) -> Text:
            return Text(inert(text), "dim", no_wrap=True, overflow="ellipsis")

        row = Table.grid(padding=(0, 1))
        row.add_column(width=1, no_wrap=True)
        if share := _PERCENTAGE.fullmatch(step):
            row.add_column()
            row.add_column(no_wrap=True)
            row.add_column(no_wrap=True)
            bar = ProgressBar(completed=int(share[2]), width=BAR_WIDTH, complete_style="cyan")
            row.add_row(self._spinner, cell(share[1]), bar, f"{share[2]}%")
        else:
            row.add_row(self._spinner, cell(step))
        return row


class _Drawing:
    """Drawn anew whenever `rich` prints, so that a finished line never shows twice."""

    def __init__(self, screen: RichScreen) -> None:
        self.__rich__ = screen.draw


def _styled(line: Line) -> Text:
    return Text.assemble(*((text_of(s), "" if isinstance(s, str) else s[1]) for s in line))
