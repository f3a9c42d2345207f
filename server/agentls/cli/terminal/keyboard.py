"""Reads from the terminal, through prompt_toolkit, for the commands that are not the chat."""

import asyncio
import os
import signal
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.input import create_input
from prompt_toolkit.input.typeahead import clear_typeahead
from prompt_toolkit.key_binding import KeyBindings
from prompt_toolkit.output import create_output
from prompt_toolkit.renderer import CPR_Support

from agentls.cli.terminal.text import inert
from agentls.system.terminal import CAN_SUSPEND, is_in_foreground, suspend

BACKGROUND_SECONDS = 0.25


class Keyboard:
    def __init__(self, terminal: TextIO) -> None:
        self._terminal = terminal
        self._input = create_input(terminal)
        self._output = create_output(sys.stderr)
        self._raw = ExitStack()

    @property
    def _ours(self) -> bool:
        """A background job that touched its terminal would be stopped."""
        return is_in_foreground(self._terminal.fileno())

    async def in_foreground(self) -> None:
        while not self._ours:  # noqa: ASYNC110  No signal says that a running job was brought up.
            await asyncio.sleep(BACKGROUND_SECONDS)

    def discard_typeahead(self) -> None:
        """What was typed before a question was shown is no answer to it."""
        clear_typeahead(self._input)
        if self._ours:
            with self._input.raw_mode():
                while self._input.read_keys() or self._input.flush_keys():
                    pass

    async def line(self, question: str) -> str:
        """Raises `EOFError` on Ctrl-D or a hang-up."""
        await self.in_foreground()
        keys = KeyBindings()
        keys.add("c-c")(lambda _: signal.raise_signal(signal.SIGINT))
        session: PromptSession[str] = PromptSession(
            key_bindings=keys, enable_suspend=True, input=self._input, output=self._output
        )
        session.app.renderer.cpr_support = CPR_Support.NOT_SUPPORTED
        prompt = [("ansicyan bold", inert(question))]
        typed = await session.prompt_async(
            lambda: [*prompt], handle_sigint=False, set_exception_handler=False
        )
        return typed.strip()

    async def edit(self, text: str) -> str:
        """In the user's editor. If that fails, the text stays as it was."""
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "plan.md")
            await asyncio.to_thread(path.write_text, text, "utf-8")
            # Our own stdin and stdout may be pipes.
            command = f'{editor} "{path}"'
            child = await asyncio.create_subprocess_shell(command, stdin=self._terminal, stdout=2)
            try:
                failed = await child.wait()
            finally:
                if child.returncode is None:
                    child.terminate()
            return text if failed else await asyncio.to_thread(path.read_text, "utf-8", "replace")

    async def read(self) -> str:
        """A line, or in `single_keys` what was typed. Raises `EOFError` on a hang-up."""
        ready = asyncio.Event()
        with self._input.attach(ready.set):
            await ready.wait()
        await self.in_foreground()
        typed = "".join(key.data for key in self._input.read_keys())
        if self._input.closed:
            raise EOFError
        # Single keys send no signals of their own.
        if "\x03" in typed:
            signal.raise_signal(signal.SIGINT)
        if "\x1a" in typed and CAN_SUSPEND:
            self._raw.close()
            suspend()
            await self.in_foreground()
            self._raw.enter_context(self._input.raw_mode())
        return typed

    @contextmanager
    def single_keys(self) -> Iterator[None]:
        with self._raw:
            self._raw.enter_context(self._input.raw_mode())
            yield
