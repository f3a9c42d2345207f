"""The cost of a large workspace, through the real daemon: `python -m benchmarks.workspace`.

Capture is what a sandboxed command that changes ten files takes longer there than in a workspace
of a hundred files. A search is timed from `tool.started` to `tool.ended`, against ripgrep alone.
The first command is the first in that workspace, of a daemon that has run one elsewhere. A command
that writes many files is compared with the same one in bubblewrap alone.
"""

import argparse
import asyncio
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from agentls.workspace.search.ripgrep import find_ripgrep
from tests.support.file_calls import Driver
from tests.support.model_server import ModelServer
from tests.support.user import User, clean_env, stop_daemon

ROUNDS = 9
MAX_CAPTURE_MS = 100
MAX_SEARCH_RATIO = 1.5
MAX_FIRST_RATIO = 20
MAX_WRITES_RATIO = 2.5
WRITES_ROUNDS = 5
WRITES = "mkdir {0}; for n in $(seq 10000); do echo $n > {0}/$n; done"
COMMAND = "for f in p0/m0/f?.py; do echo '# more' >> $f; done"


def make_workspace(root: Path, files: int) -> Path:
    """Twenty files of about 1 KB to a folder, with `needle` in one of every thousand."""
    subprocess.run(["git", "init", "-q", root], env=clean_env(root.parent), check=True)
    (root / ".gitignore").write_text("*.pyc\n*.log\n/build/\n.env\n")
    for number in range(files):
        folder = root / f"p{number // 1000}/m{number // 20 % 50}"
        folder.mkdir(parents=True, exist_ok=True)
        lines = [
            f"def function_{number}_{line}(value): return value + {line}\n" for line in range(20)
        ]
        (folder / f"f{number % 20}.py").write_text(
            "".join(lines) + "needle\n" * (number % 1000 == 0)
        )
    return root


async def call_ms(agent: Driver, tool: str, **args: str) -> float:
    """From the moment that the call may run until its result."""
    await agent.call(tool, **args)
    [ended] = agent.ended
    assert ended["status"] == "ok", ended["output"]
    starts = ("tool.started", "approval.resolved")
    start = next(event for event in reversed(agent.editor.events) if event["type"] in starts)
    return float(ended["time"] - start["time"]) * 1000


def ripgrep_ms(root: Path) -> float:
    start = time.perf_counter()
    argv = [find_ripgrep(), "--line-number", "needle", "."]
    subprocess.run(argv, cwd=root, env={}, capture_output=True, check=True)
    return (time.perf_counter() - start) * 1000


def bare_sandbox_ms(root: Path, command: str) -> float:
    mounts = ["--ro-bind", "/", "/", "--dev", "/dev", "--bind", str(root), str(root)]
    argv = ["bwrap", "--unshare-all", *mounts, "bash", "-c", command]
    start = time.perf_counter()
    subprocess.run(argv, cwd=root, env=clean_env(root), check=True)
    return (time.perf_counter() - start) * 1000


async def measure_writes(user: User, model: ModelServer, top: Path) -> bool:
    rounds = []
    for number in range(WRITES_ROUNDS):
        root = make_workspace(top / f"writes{number}", 100)
        agent = await Driver.create(await user.editor(root), model)
        ours = await call_ms(agent, "run_command", command=WRITES.format("ours"))
        rounds.append([bare_sandbox_ms(root, WRITES.format("bare")), ours])
    bare, ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"10,000 writes, bubblewrap alone        {bare:8.0f} ms")
    print(f"10,000 writes, recorded                {ours:8.0f} ms, {ours / bare:.2f} times")
    return ours / bare <= MAX_WRITES_RATIO


async def measure(user: User, model: ModelServer, small: Path, large: Path) -> bool:
    agents = [await Driver.create(await user.editor(root), model) for root in (small, large)]
    first = [await call_ms(agent, "run_command", command=COMMAND) for agent in agents]
    commands, searches = [], []
    for _ in range(ROUNDS):
        commands.append([await call_ms(agent, "run_command", command=COMMAND) for agent in agents])
    assert len((await agents[1].undo())["changed"]) == 10
    for _ in range(ROUNDS):
        searches.append(
            [ripgrep_ms(large), await call_ms(agents[1], "search_dir", pattern="needle")]
        )
    in_small, in_large = map(statistics.median, zip(*commands, strict=True))
    bare, ours = map(statistics.median, zip(*searches, strict=True))
    times = first[1] / in_large
    print(f"first command, large workspace         {first[1]:8.0f} ms, {times:.1f} times")
    print(f"command, 100 files                     {in_small:8.0f} ms")
    print(f"command, large workspace               {in_large:8.0f} ms")
    print(f"  added by its size                    {in_large - in_small:8.0f} ms")
    print(f"ripgrep alone                          {bare:8.0f} ms")
    print(f"search_dir                             {ours:8.0f} ms, {ours / bare:.2f} times")
    quick = in_large - in_small < MAX_CAPTURE_MS and times <= MAX_FIRST_RATIO
    return quick and ours / bare <= MAX_SEARCH_RATIO


async def main(files: int) -> bool:
    with tempfile.TemporaryDirectory() as name, ModelServer() as model:
        top = Path(name).resolve()
        small, large = make_workspace(top / "small", 100), make_workspace(top / "large", files)
        user = User(top / "home", top, model.url)
        try:
            sizes = await measure(user, model, small, large)
            return await measure_writes(user, model, top) and sizes
        finally:
            await user.close()
            stop_daemon(user.home)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    sys.exit(0 if asyncio.run(main(parser.parse_args().files)) else "A target was missed.")
