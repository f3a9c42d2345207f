"""The cost of a trigger on a large tree, through the real daemon: `python -m benchmarks.watching`.

Every file matches the trigger. Times are set against the same steps in the same run with no
trigger: a request while the daemon is idle, and a prompt sent by hand.
"""

import argparse
import asyncio
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.workspace import make_workspace
from tests.support.editor import FakeEditor
from tests.support.model_server import ModelServer
from tests.support.user import User, stop_daemon
from tests.triggers.project import Project

ROUNDS = 15
DEBOUNCE = 0.1
IDLE_SECONDS = 20
CHECKOUT_FILES = 5000
MAX_START_MS = 1000
MAX_STALL_MS = 100
MAX_SAVE_MS = 50
MAX_IDLE_PERCENT = 0.2


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(path.read_text().split()[0]) for path in threads) / 1e9


def resident_mib(pid: int) -> float:
    return (
        int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 2**20
    )


def watches(pid: int) -> int:
    total = 0
    for info in Path(f"/proc/{pid}/fdinfo").iterdir():
        try:
            total += info.read_text().count("inotify wd:")
        except OSError:
            continue
    return total


async def request_ms(editor: FakeEditor) -> float:
    start = time.perf_counter()
    await editor.call("daemon/status")
    return (time.perf_counter() - start) * 1000


async def slowest_request_ms(editor: FakeEditor, work: asyncio.Future[object]) -> float:
    slowest = 0.0
    while not work.done():
        slowest = max(slowest, await request_ms(editor))
        await asyncio.sleep(0.005)
    return slowest


async def watching_ms(pid: int, folders: int, start: float) -> float:
    """Until the kernel has a watch on every folder."""
    while watches(pid) < folders:
        await asyncio.sleep(0.05)
    return (time.perf_counter() - start) * 1000


async def to_model_ms(project: Project, start: float, number: int) -> float:
    request = await project.model.request(number)
    await project.ended()
    return (request.at - start) * 1000


async def measure(project: Project, folders: int) -> bool:
    model, editor = project.model, await project.attach()
    pid = (await editor.call("daemon/status"))["pid"]
    by_hand = []
    for _ in range(ROUNDS):
        start, number = time.monotonic(), len(model.requests) + 1
        await editor.prompt(await editor.create(profile="ask"), "Look")
        by_hand.append(await to_model_ms(project, start, number))
    calm = statistics.median([await request_ms(editor) for _ in range(50)])
    memory = resident_mib(pid)

    project.profile(files=["*.py"], debounce=DEBOUNCE, caps={"runs_per_hour": 100})
    start = time.perf_counter()
    ready = asyncio.ensure_future(project.trust())
    watched = asyncio.ensure_future(watching_ms(pid, folders, start))
    stall = await slowest_request_ms(editor, ready)
    ready_ms, start_ms = (time.perf_counter() - start) * 1000, await watched
    memory = resident_mib(pid) - memory

    saves = []
    for round_ in range(ROUNDS):
        await asyncio.sleep(0.1)
        start, number = time.monotonic(), len(model.requests) + 1
        project.write(f"p0/m{round_}/f0.py", "saved = True\n")
        saves.append(await to_model_ms(project, start, number) - DEBOUNCE * 1000)

    await asyncio.sleep(2)
    before = cpu_seconds(pid)
    await asyncio.sleep(IDLE_SECONDS)
    idle = (cpu_seconds(pid) - before) / IDLE_SECONDS * 100

    number = len(model.requests)
    await asyncio.to_thread(project.git, "checkout", "-qf", "other")
    checkout_stall = await slowest_request_ms(editor, asyncio.ensure_future(project.ended()))
    await asyncio.sleep(5)
    runs, save = len(model.requests) - number, statistics.median(saves)

    print(f"Every folder watched after    {start_ms:7.0f} ms (limit {MAX_START_MS})")
    print(f"Earlier texts noted after     {ready_ms:7.0f} ms, in {memory:.0f} MiB")
    print(f"Slowest request meanwhile     {stall:7.1f} ms (limit {MAX_STALL_MS}; idle {calm:.1f})")
    print(f"Save to model, past debounce  {save:7.1f} ms (limit {MAX_SAVE_MS}; ", end="")
    print(f"{save / statistics.median(by_hand):.1f} times a prompt by hand)")
    print(f"Idle CPU                      {idle:7.3f} %  (limit {MAX_IDLE_PERCENT})")
    print(
        f"Runs for a checkout           {runs:7} (limit 1; slowest request {checkout_stall:.0f} ms)"
    )
    return (
        start_ms < MAX_START_MS
        and stall < MAX_STALL_MS
        and save < MAX_SAVE_MS
        and idle < MAX_IDLE_PERCENT
        and runs <= 1
    )


def make_branches(project: Project) -> None:
    project.commit()
    project.git("checkout", "-qb", "other")
    for path in sorted(project.ws.glob("p*/*/*.py"))[-CHECKOUT_FILES:]:
        path.write_text(path.read_text() + "other = True\n")
    project.commit()
    project.git("checkout", "-q", "-")


async def main(files: int) -> bool:
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        top = Path(folder).resolve()
        user = User(top / "home", top, model.url)
        project = Project(user, make_workspace(top / "ws", files), model)
        make_branches(project)
        os.sync()
        try:
            return await measure(project, len([*project.ws.glob("p*"), *project.ws.glob("p*/*")]))
        finally:
            await user.close()
            stop_daemon(user.home)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    sys.exit(not asyncio.run(main(parser.parse_args().files)))
