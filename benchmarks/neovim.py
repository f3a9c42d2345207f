"""What the Neovim plugin costs at start-up and while typing: `python -m benchmarks.neovim`.

A key's time runs from sending it to a terminal until the screen shows it. That while an answer
streams is set against that of the same Neovim when idle.
"""

import asyncio
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.model_server import ModelServer, Text
from tests.support.neovim import LOAD, Neovim
from tests.support.programs import program
from tests.support.user import User, stop_daemon

STARTS, IDLE_KEYS, CHUNKS, CHUNK_SECONDS = 21, 40, 20_000, 0.0002


def start_up(home: Path) -> None:
    log = home / "startup.log"
    command = [program("nvim"), "--clean", "--headless", "--cmd", f"lua {LOAD}"]
    for _ in range(STARTS):
        subprocess.run([*command, "--startuptime", log, "+q"], env={"HOME": str(home)}, check=True)
    ours = re.findall(r"([\d.]+) +[\d.]+: sourcing .*plugin/agentls.lua", log.read_text())
    print(f"start-up: {statistics.median(map(float, ours)):.2f} ms")


def key_time(nvim: Neovim, number: int) -> float:
    started = time.perf_counter()
    nvim.press("C-u", f"key{number}.")
    while f"key{number}." not in nvim.screen:
        pass
    return (time.perf_counter() - started) * 1000


async def typing(user: User, ws: Path, model: ModelServer, name: str, breaks: str) -> None:
    chunks = [f"w{n}" + (breaks if n % 40 == 39 else " ") for n in range(CHUNKS)]
    model.play([Text(chunks, delay=CHUNK_SECONDS)])
    with Neovim(user, ws) as nvim:
        await nvim.launch("notes.txt")
        nvim.command("Agent")
        await nvim.shows("code · scripted")
        nvim.keys("<Esc><C-w>ti")
        idle = statistics.median(key_time(nvim, number) for number in range(IDLE_KEYS))
        nvim.command("Agent chat Go")
        nvim.keys("A")
        await nvim.shows(r"w\d+ w\d+")
        times: list[float] = []
        while "── done" not in nvim.screen:
            times.append(key_time(nvim, IDLE_KEYS + len(times)))
    median, worst = statistics.median(times), max(times)
    print(f"{name}: {median:.0f} ms a key, {median / idle:.1f} times idle; at worst {worst:.0f} ms")


async def main() -> None:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        home = Path(folder).resolve()
        (ws := home / "ws").mkdir()
        start_up(home)
        try:
            for name, breaks in (("paragraphs", "\n\n"), ("one line", " ")):
                await typing(User(home, home, model.url), ws, model, name, breaks)
        finally:
            stop_daemon(home)


if __name__ == "__main__":
    asyncio.run(main())
