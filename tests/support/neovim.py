"""Real Neovim with the plugin, in a terminal: keys are typed, and the screen is read."""

import contextlib
import json
import os
import re
import shlex
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from tests.support.programs import program
from tests.support.rpc import PATIENCE
from tests.support.terminal import Terminal

REPOSITORY = Path(__file__).parents[2]
LOAD = f"vim.opt.rtp:prepend({json.dumps(str(REPOSITORY / 'clients/neovim'))})"
BOTH_VERSIONS = pytest.mark.parametrize("executable", ["current", "oldest"], indirect=True)
INIT = """
vim.o.swapfile, vim.o.more = false, false
vim.o.statusline = "%f %m %{v:lua.require'agentls'.status()}"
"""


class Neovim(Terminal):
    """
    with Neovim(user, ws) as nvim:
        await nvim.launch("a.txt")
        nvim.command("Agent chat Hello")
        await nvim.shows("1 waiting")
        await nvim.quit()
    """

    def __init__(self, user, ws, executable=None):
        # Not under tmp_path, which may be too long for a socket's name.
        self._temporary = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        super().__init__(user, ws, Path(self._temporary.name))
        self.executable = executable or program("nvim")
        self.home, self.env = self._folder, self._env
        self._socket = self.home / "nvim.sock"
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self._process is not None:  # Neovim's server sometimes outlives its terminal.
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(self._process, signal.SIGKILL)
            os.close(self._process)
        self.close()
        self._temporary.cleanup()

    async def launch(self, *files, init="", load=LOAD):
        self.write(".config/nvim/init.lua", "\n".join([load, INIT, init]))
        command = shlex.join([self.executable, "--listen", str(self._socket), *files])
        self._run("new-session", "-d", "-x", "160", "-y", "50", command)
        await self.until(self._socket.exists, "Neovim to listen")
        await self.holds("vim.v.vim_did_enter == 1")
        self._process = os.pidfd_open(self.lua("vim.fn.getpid()"))

    def keys(self, keys):
        """In Vim's notation, as in `ihello<Esc>`."""
        self._remote("--remote-send", keys)

    def command(self, line):
        self.keys(f"<C-\\><C-n>:{line.replace('<', '<lt>')}<CR>")

    def lua(self, expression):
        quoted = f"vim.json.encode({{ {expression} }})".replace("'", "''")
        return next(iter(json.loads(self._remote("--remote-expr", f"luaeval('{quoted}')"))), None)

    def lines(self, name=""):
        """Of the buffer with this name, or of the current one."""
        buffer = f"vim.fn.bufadd({json.dumps(name)})" if name else 0
        return self.lua(f"vim.api.nvim_buf_get_lines({buffer}, 0, -1, true)")

    @property
    def chat(self):
        return "\n".join(self.lines("agentls://chat"))

    @property
    def buffer(self):
        return self.lua("vim.fn.expand('%:.')")

    def messages(self):
        if not self._socket.exists():
            return ""
        self.keys("<C-\\><C-n>")
        return self.lua("vim.fn.execute('messages')")

    async def holds(self, expression):
        return await self.until(lambda: self.lua(expression), expression)

    async def has_lines(self, name, lines):
        await self.until(lambda: self.lines(name) == lines, f"{lines} in {name}")

    async def hides(self, pattern):
        await self.until(lambda: not re.search(pattern, self.screen), f"no {pattern}")

    async def choose(self, pattern):
        """Pick an item of the built-in `vim.ui.select`."""
        number = (await self.shows(rf"^(\d+): .*{pattern}"))[1]
        self.keys(f"{number}<CR>")

    async def answer(self, prompt, text):
        await self.shows(f"^{prompt}")
        self.keys(f"{text}<CR>")

    async def quit(self):
        self.press("Escape")
        self.enter(":qall!")
        await self.until(lambda: not self._socket.exists(), "Neovim to exit")

    def _remote(self, *arguments):
        command = [self.executable, "--clean", "--headless", "--server", self._socket, *arguments]
        try:
            return subprocess.check_output(
                command, env=self._env, stdin=subprocess.DEVNULL, text=True, timeout=PATIENCE
            )
        except subprocess.SubprocessError as error:
            raise AssertionError(f"{error}\n{self.screen}") from None
