"""How soon the chat takes input, and how it draws a long answer: `python -m benchmarks.chat`.

The chat runs on a pty, and a time ends when the bytes that show something have come out of it.
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from agentls_client import Client, daemon
from tests.support.model_server import ModelServer, Text
from tests.support.user import AGENTLS, User, stop_daemon

STARTS, IDLE_KEYS, LINES, LINE_SECONDS = 11, 30, 2000, 0.002
BEGIN_FRAME, END_FRAME, ERASE = b"\x1b[?2026h", b"\x1b[?2026l", b"\x1b[J"
KEYS = "αβγδεζηθ"
"""In no other output."""


class Chat:
    def __init__(self, user: User, ws: Path) -> None:
        self.output = bytearray()
        self._master, slave = os.openpty()
        termios.tcsetwinsize(slave, (40, 100))
        self._arrived = asyncio.Event()
        self.started = time.perf_counter()
        env = user.env | {"TERM": "xterm-256color"}
        self._process = subprocess.Popen(
            [AGENTLS], cwd=ws, env=env, stdin=slave, stdout=slave, stderr=slave
        )
        os.close(slave)
        asyncio.get_running_loop().add_reader(self._master, self._read)

    def _read(self) -> None:
        self.output += os.read(self._master, 2**20)
        self._arrived.set()

    async def shows(self, text: str, start: int = 0) -> float:
        async with asyncio.timeout(60):
            while self.output.find(text.encode(), start) < 0:
                self._arrived.clear()
                await self._arrived.wait()
        return time.perf_counter()

    def type(self, text: str) -> None:
        os.write(self._master, text.encode())

    async def echo_time(self, number: int) -> float:
        key, start, sent = KEYS[number % len(KEYS)], len(self.output), time.perf_counter()
        self.type("\x15" + key)
        shown = await self.shows(key, start)
        await asyncio.sleep(0.05)
        return shown - sent

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._master)
        self._process.kill()
        self._process.wait()
        os.close(self._master)


def report(what: str, times: list[float]) -> None:
    print(f"{what}: {statistics.median(times) * 1e3:.0f} ms, at worst {max(times) * 1e3:.0f}")


async def start_up(user: User, ws: Path) -> None:
    floor, echoed, connected = [], [], []
    for _ in range(STARTS):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-c", "import prompt_toolkit"], check=True)
        floor.append(time.perf_counter() - started)
        chat = Chat(user, ws)
        await chat.shows("›")
        chat.type(KEYS[0])
        echoed.append(await chat.shows(KEYS[0]) - chat.started)
        connected.append(await chat.shows("/help") - chat.started)
        chat.close()
    report("python -c 'import prompt_toolkit'", floor)
    report("from the start to the first key's echo", echoed)
    report("from the start to the status line", connected)


def long_answer() -> list[str]:
    part = ["## Part {}", "Some **bold** text and `code`, {}.", "- An item, {}", "```python"]
    part += [*["total = sum(range({}))  # A comment."] * 5, "```"]
    return [part[n % len(part)].format(f"n{n}n") + "\n" for n in range(LINES)]


async def streaming(user: User, ws: Path, model: ModelServer) -> None:
    model.play(["WARM\n", Text([*long_answer(), "FINISHED\n"], delay=LINE_SECONDS)])
    chat = Chat(user, ws)
    await chat.shows("/help")
    chat.type("Hello\r")
    await chat.shows("WARM")
    await asyncio.sleep(1)
    report("a key's echo when idle", [await chat.echo_time(n) for n in range(IDLE_KEYS)])
    chat.type("\x15Go\r")
    await chat.shows("n0n")
    async with Client(daemon(env=user.env), roots=ws) as client:

        async def turn_ends() -> float:
            await client.agent((await client.agents())[0].agent_id).wait()
            return time.perf_counter()

        start, busy = len(chat.output), []
        ends = asyncio.gather(turn_ends(), chat.shows("FINISHED"))
        while not ends.done():
            busy.append(await chat.echo_time(len(busy)))
    report(f"a key's echo while {LINES:,} lines stream", busy)
    ended, shown = ends.result()
    print(f"from the turn's end to its last line on the screen: {(shown - ended) * 1e3:.0f} ms")
    frames = chat.output[start:].split(BEGIN_FRAME)[1:]
    bare = sum(ERASE in frame.partition(END_FRAME)[2] for frame in frames)
    repeated = sum(chat.output.count(f"n{n}n".encode()) > 1 for n in range(LINES))
    print(f"{len(frames)} frames, {bare} erasures outside one, {repeated} lines drawn twice")
    chat.close()


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        home, ws = Path(folder, "home"), Path(folder, "ws")
        ws.mkdir()
        user = User(home, Path(folder), model.url)
        try:
            await user.run("daemon", "start")
            await streaming(user, ws, model)
            await start_up(user, ws)
        finally:
            stop_daemon(home)


if __name__ == "__main__":
    asyncio.run(main())
