import asyncio
import fcntl
import os
import struct
import subprocess
import termios

import pyte
import pytest

from tests.support.rpc import PATIENCE
from tests.support.user import AGENTLS, TRACEBACK

ROWS, COLUMNS = 300, 100


class Terminal:
    """`agentls` on a pty, with what a person would see there."""

    def __init__(self, args, cwd, env, streams):
        self._master, slave = os.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", ROWS, COLUMNS, 0, 0))
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.raw = b""
        self._stream = pyte.ByteStream(self.screen)
        self._changed = asyncio.Event()
        self._ended = False
        self.process = subprocess.Popen(
            ["setsid", "--wait", "--ctty", "sh", "-c", *args],
            cwd=cwd,
            env=env | {"TERM": "xterm-256color"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), slave) | streams,
        )
        os.close(slave)
        asyncio.get_running_loop().add_reader(self._master, self._read)

    def _read(self):
        try:
            data = os.read(self._master, 65536)
        except OSError:
            data = b""
        if not data:
            self._ended = True
            asyncio.get_running_loop().remove_reader(self._master)
        self.raw += data
        self._stream.feed(data)
        self._changed.set()

    @property
    def lines(self):
        used = range(max((y for y, row in self.screen.buffer.items() if row), default=-1) + 1)
        rows = ("".join(self.screen.buffer[y][x].data for x in range(COLUMNS)) for y in used)
        return "\n".join(row.rstrip() for row in rows).rstrip().split("\n")

    @property
    def text(self):
        return "\n".join(self.lines)

    @property
    def echoes(self):
        return bool(termios.tcgetattr(self._master)[3] & termios.ECHO)

    def colour(self, line):
        return self.screen.buffer[self.lines.index(line)][0].fg

    async def until(self, condition):
        try:
            async with asyncio.timeout(PATIENCE):
                while not condition():
                    assert not self._ended, self.text
                    self._changed.clear()
                    await self._changed.wait()
        except TimeoutError:
            pytest.fail(f"the screen stays at:\n{self.text}")

    async def see(self, text, times=1):
        await self.until(lambda: self.text.count(text) >= times)

    def type(self, keys):
        os.write(self._master, keys.encode())

    async def answer(self, question, line, times=1):
        await self.see(question, times)
        self.type(line + "\n")

    async def status(self):
        await self.until(lambda: self._ended)
        assert TRACEBACK not in self.text, self.text
        assert not self.screen.cursor.hidden
        return await asyncio.to_thread(self.process.wait, PATIENCE)

    def close(self):
        asyncio.get_running_loop().remove_reader(self._master)
        self.process.kill()
        self.process.wait()
        os.close(self._master)


@pytest.fixture
async def terminal(user, ws):
    """Starts `agentls` on a terminal. `shell` is a command line in which "$@" stands for it."""
    opened = []

    def start(*args, shell='exec "$@"', **streams):
        opened.append(Terminal([shell, "sh", AGENTLS, *args], ws, user.env, streams))
        return opened[-1]

    yield start
    for each in opened:
        each.close()


@pytest.fixture
def cli(user, ws):
    """Runs `agentls` in the workspace, without a terminal, and checks its exit status."""

    async def run(*args, status=0, **options):
        done = await user.run(*args, **{"cwd": ws} | options)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture
def profile(ws):
    """Writes a profile of the project."""

    def write(name, text):
        path = ws / ".agentls/agents" / f"{name}.yaml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)

    return write
