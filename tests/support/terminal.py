"""A terminal in tmux, for an editor that is set up with the lines of docs/editors.md alone."""

import asyncio
import os
import re
import shlex
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from tests.support.programs import program
from tests.support.rpc import PATIENCE

GUIDE = Path(__file__).parents[2] / "docs/editors.md"
POLL_SECONDS = 0.1


def documented(language):
    return re.search(f"```{language}\n(.*?)```", GUIDE.read_text(), re.DOTALL)[1]


class Terminal:
    def __init__(self, user, ws, folder):
        self.ws, self._folder = ws, folder
        self._env = user.env | {"HOME": str(folder), "SHELL": "/bin/sh"}
        self._tmux = [program("tmux"), "-S", str(folder / "tmux"), "-u", "-f", "/dev/null"]

    def write(self, name, text):
        path = self._folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    def start(self, config, language, *command):
        self.write(config, documented(language))
        self._run("new-session", "-d", "-x", "160", "-y", "40", shlex.join(command))

    def press(self, *keys):
        self._run("send-keys", *keys)

    def type(self, text):
        self._run("send-keys", "-l", "--", text)

    def enter(self, text):
        self.type(text)
        self.press("Enter")

    @property
    def screen(self):
        return self._run("capture-pane", "-p")

    async def shows(self, pattern):
        return await self.until(lambda: re.search(pattern, self.screen, re.MULTILINE), pattern)

    async def until(self, condition, what):
        """A terminal has no events to wait for, so it is polled."""
        for _ in range(int(PATIENCE / POLL_SECONDS)):
            if value := condition():
                return value
            await asyncio.sleep(POLL_SECONDS)
        raise AssertionError(f"waited in vain for {what}:\n{self.screen}")

    async def saved(self, name, text):
        await self.until(lambda: (self.ws / name).read_text() == text, f"{text!r} in {name}")

    def close(self):
        # Neovim's server, a child of the pane's process, can outlive its terminal.
        with suppress(OSError, subprocess.CalledProcessError):
            pane = self._run("display-message", "-p", "#{pane_pid}").strip()
            for child in Path(f"/proc/{pane}/task/{pane}/children").read_text().split():
                os.kill(int(child), signal.SIGKILL)
        subprocess.run([*self._tmux, "kill-server"], env=self._env, capture_output=True)

    def _run(self, *arguments):
        command = [*self._tmux, *arguments]
        return subprocess.check_output(command, env=self._env, cwd=self.ws, text=True)
