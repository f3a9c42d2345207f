"""The bottom of the terminal: a live part, the input, and a status line.

All else is printed above it, into the terminal's own scrollback. Only prompt_toolkit is imported
here, so that typing can begin while the rest loads.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass

from prompt_toolkit.application import Application
from prompt_toolkit.application.current import set_app
from prompt_toolkit.buffer import Buffer
from prompt_toolkit.filters import Condition, has_completions
from prompt_toolkit.formatted_text import AnyFormattedText, StyleAndTextTuples
from prompt_toolkit.history import History
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.layout import (
    AnyContainer,
    BufferControl,
    ConditionalContainer,
    Dimension,
    FormattedTextControl,
    HSplit,
    Layout,
    Window,
)
from prompt_toolkit.layout.menus import CompletionsMenu
from prompt_toolkit.layout.processors import BeforeInput, ConditionalProcessor, PasswordProcessor
from prompt_toolkit.renderer import CPR_Support
from prompt_toolkit.styles import Style
from prompt_toolkit.widgets import SearchToolbar

FRAME_SECONDS = 1 / 30
ESCAPE_SECONDS = 0.05
"""How long Escape waits to turn out as the start of another key."""
MAX_INPUT_ROWS = 12
MENU_ROWS = 8
_BEGIN_FRAME, _END_FRAME = "\x1b[?2026h", "\x1b[?2026l"
_AGAIN = "Press Ctrl-C again to quit."
_STYLE = {
    "mark": "ansicyan bold",
    "quiet": "ansibrightblack",
    "completion-menu": "bg:default default",
    "completion-menu.completion.current": "bg:default ansicyan reverse",
    "completion-menu.meta.completion": "bg:default ansibrightblack",
    "completion-menu.meta.completion.current": "bg:default ansicyan",
}


@dataclass
class _Question:
    prompt: str
    answer: "asyncio.Future[str]"
    secret: bool
    options: Sequence[str]
    free: bool
    chosen: int = 0


class Surface:
    def __init__(self, history: History | None = None) -> None:
        self.messages: asyncio.Queue[str] = asyncio.Queue()
        self.live: Callable[[], AnyFormattedText] = str
        self.status: Callable[[], AnyFormattedText] = str
        self.stop: Callable[[], bool] = bool
        """Called on Escape and Ctrl-C. Returns whether there was something to stop."""
        self.next_mode: Callable[[], object] = bool
        self.closed = asyncio.Event()
        self.hint = ""
        self.input = Buffer(history=history, multiline=True, tempfile_suffix=".md")
        self._emptied = asyncio.Event()
        self.input.on_text_changed += self._typed
        self._reply = Buffer(multiline=False, on_text_changed=self._filtered)
        self._question: _Question | None = None
        self._unprinted: list[str] = []
        self._app: Application[None] = Application(
            self._layout(),
            Style.from_dict(_STYLE),
            key_bindings=self._keys(),
            erase_when_done=True,
            min_redraw_interval=FRAME_SECONDS / 2,
        )
        self._app.ttimeoutlen = self._app.timeoutlen = ESCAPE_SECONDS
        # Nothing here depends on the cursor's row, and asking for it costs a round trip.
        self._app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED
        self._away = False

    @asynccontextmanager
    async def shown(self) -> AsyncIterator[None]:
        drawn = asyncio.Event()
        self._app.after_render += lambda _: drawn.set()
        running = asyncio.create_task(self._app.run_async(set_exception_handler=False))
        running.add_done_callback(lambda _: drawn.set())
        running.add_done_callback(lambda _: self.closed.set())
        await drawn.wait()
        try:
            yield
        finally:
            if not running.done():
                self._app.exit()
            with suppress(EOFError):  # The terminal has hung up.
                await running
                self._flush()

    def print(self, text: str) -> None:
        """Whole lines, with their colour codes. What comes within one frame is drawn together."""
        if not self._unprinted:
            asyncio.get_running_loop().call_later(FRAME_SECONDS, self._flush)
        self._unprinted.append(text)

    def redraw(self) -> None:
        self._app.invalidate()

    def hand_back(self, text: str) -> None:
        """Put a message that was not sent before whatever has been typed since."""
        self.input.text = "\n".join(filter(None, [text, self.input.text]))
        self.input.cursor_position = len(self.input.text)

    async def ask(
        self, prompt: str, *, secret: bool = False, options: Sequence[str] = (), free: bool = True
    ) -> str:
        """One of the `options` or, if `free`, what was typed. Raises `EOFError` on Escape.

        It waits while a message is being typed, so that no key meant for that answers it.
        """
        while self.input.text:
            self.hint = "A question waits. Send or clear your message."
            self.redraw()
            self._emptied.clear()
            await self._emptied.wait()
        answer = asyncio.get_running_loop().create_future()
        self._question, self.hint = _Question(prompt, answer, secret, options, free), ""
        self._app.layout.focus(self._reply)
        self._flush()
        try:
            return str(await answer)
        finally:
            self._question = None
            self._reply.reset()
            self._app.layout.focus(self.input)
            self.redraw()

    async def edit(self, text: str) -> str:
        """In the user's editor. If that fails, the text stays as it was."""
        buffer = Buffer(tempfile_suffix=".md")
        buffer.text = text
        await self._in_editor(buffer)
        return buffer.text

    async def _in_editor(self, buffer: Buffer) -> None:
        self._flush()
        self._away = True
        try:
            with set_app(self._app):
                await buffer.open_in_editor()
        finally:
            self._away = False
            self._flush()

    def _flush(self) -> None:
        if self._away:
            return
        app, text = self._app, "".join(self._unprinted)
        self._unprinted.clear()
        if not app.is_running:
            app.output.write_raw(text)
        elif text and app.context is not None:
            # The terminal shows the erasing, the text and the new bottom as one frame.
            app.output.write_raw(_BEGIN_FRAME)
            app.renderer.erase()
            app.output.write_raw(text)
            app.render_counter += 1
            app.context.copy().run(app.renderer.render, app, app.layout)
            app.output.write_raw(_END_FRAME)
        app.output.flush()
        app.invalidate()

    def _typed(self, buffer: Buffer) -> None:
        if not buffer.text:
            self._emptied.set()
        if self.hint == _AGAIN:
            self.hint = ""

    def _filtered(self, _: Buffer) -> None:
        if self._question:
            self._question.chosen = 0

    def _matches(self) -> list[str]:
        question, typed = self._question, self._reply.text.strip()
        if not question or not question.options:
            return []
        words = typed.lower().split()
        found = [each for each in question.options if all(w in each.lower() for w in words)]
        found.sort(key=lambda each: each.lower() != typed.lower())
        return [*found, typed] if question.free and typed and typed not in found else found

    def _menu(self) -> StyleAndTextTuples:
        matches, chosen = self._matches(), self._question.chosen if self._question else 0
        first = max(0, chosen - MENU_ROWS + 1)
        rows: StyleAndTextTuples = [
            ("class:mark", f"❯ {text}\n") if number == chosen else ("", f"  {text}\n")
            for number, text in enumerate(matches[first : first + MENU_ROWS], first)
        ]
        return [*rows, ("class:quiet", f"  {len(matches)} to choose from: type, ↑ ↓, Enter")]

    def _layout(self) -> Layout:
        def text(source: Callable[[], AnyFormattedText]) -> Window:
            return Window(FormattedTextControl(source), dont_extend_height=True)

        asking = Condition(lambda: self._question is not None)
        secret = Condition(lambda: bool(self._question and self._question.secret))
        picking = Condition(lambda: bool(self._question and self._question.options))
        search = SearchToolbar()
        message = Window(
            BufferControl(self.input, search_buffer_control=search.control, preview_search=True),
            height=Dimension(min=1, max=MAX_INPUT_ROWS),
            dont_extend_height=True,
            wrap_lines=True,
            get_line_prefix=lambda line, wrap: [("class:mark", "  " if line or wrap else "› ")],
        )
        label = BeforeInput(lambda: self._question.prompt if self._question else "", "class:mark")
        reply = BufferControl(
            self._reply, [ConditionalProcessor(PasswordProcessor(), secret), label]
        )
        parts: list[AnyContainer] = [
            text(lambda: self.live()),
            Window(height=1, char="─", style="class:quiet"),
            ConditionalContainer(message, ~asking),
            ConditionalContainer(Window(reply, dont_extend_height=True, wrap_lines=True), asking),
            ConditionalContainer(text(self._menu), picking),
            search,
            CompletionsMenu(MENU_ROWS),
            text(lambda: [("ansiyellow", self.hint)] if self.hint else self.status()),
        ]
        return Layout(HSplit(parts), focused_element=message)

    def _keys(self) -> KeyBindings:
        keys = KeyBindings()
        writing = Condition(lambda: self._app.layout.has_focus(self.input))
        asking = Condition(lambda: self._app.layout.has_focus(self._reply))
        empty = Condition(lambda: not self._app.current_buffer.text)

        @keys.add("enter", filter=writing)
        def send(event: KeyPressEvent) -> None:
            box = self.input
            if box.complete_state and box.complete_state.current_completion:
                box.complete_state = None
                box.insert_text(" ")
            elif box.document.text_before_cursor.endswith("\\"):
                box.delete_before_cursor()
                box.newline(copy_margin=False)
            elif box.text.strip():
                self.messages.put_nowait(box.text.strip())
                box.reset(append_to_history=True)
                self._typed(box)

        @keys.add("c-j", filter=writing)
        @keys.add("escape", "enter", filter=writing)
        def new_line(event: KeyPressEvent) -> None:
            self.input.newline(copy_margin=False)

        @keys.add("enter", filter=asking)
        def answer(event: KeyPressEvent) -> None:
            if (question := self._question) and not question.answer.done():
                if not question.options:
                    question.answer.set_result(self._reply.text.strip())
                elif matches := self._matches():
                    question.answer.set_result(matches[question.chosen])

        @keys.add("up", filter=asking)
        @keys.add("down", filter=asking)
        def move(event: KeyPressEvent) -> None:
            if self._question and (count := len(self._matches())):
                step = 1 if event.key_sequence[0].key == "down" else -1
                self._question.chosen = (self._question.chosen + step) % count

        @keys.add("escape", filter=has_completions)
        def close_menu(event: KeyPressEvent) -> None:
            self.input.cancel_completion()

        @keys.add("escape", filter=(writing | asking) & ~has_completions)
        def escape(event: KeyPressEvent) -> None:
            self._back_out()

        @keys.add("c-c", filter=writing | asking)
        @keys.add("<sigint>")
        def interrupt(event: KeyPressEvent) -> None:
            if event.current_buffer.text:
                event.current_buffer.text = ""
            elif self.hint == _AGAIN:
                self.closed.set()
            elif not self._back_out():
                self.hint = _AGAIN

        keys.add("c-d", filter=empty)(lambda _: self.closed.set())
        keys.add("c-z")(lambda event: event.app.suspend_to_background())
        keys.add("s-tab", filter=writing & ~has_completions)(lambda _: self._cycle())
        keys.add("c-g", filter=writing)(lambda _: self._in_editor(self.input))
        return keys

    def _cycle(self) -> None:
        self.next_mode()

    def _back_out(self) -> bool:
        if self.stop():
            return True
        if self._question and not self._question.answer.done():
            self._question.answer.set_exception(EOFError())
            return True
        return False
