"""One worker against four, with a slow scripted model: `python -m benchmarks.fleet`.

Each worker has one slot, and an account and a daemon of its own, as on separate machines.
A run makes two requests and one commit, with `setup` and `check`. A first job warms the workers.
"""

import argparse
import asyncio
import os
import shutil
import tempfile
import time
from contextlib import AsyncExitStack
from pathlib import Path

from benchmarks.table import machine, markdown
from tests.support.fleet import Fleet, Temporal, in_steps, remote, shell
from tests.support.model_server import Held, ModelServer
from tests.support.programs import TOOLS
from tests.support.user import User, stop_daemon

WORKERS, REQUESTS, TARGET = 4, 2, 3.5
WORK = in_steps(shell("cp name done && git add -A && git commit -qm Done"), "Done")


async def timed(fleet: Fleet, name: str, runs: int) -> float:
    """From its submission to the last push."""
    repos = [remote(fleet.folder, f"{name}{number}") for number in range(runs)]
    job = await fleet.start(repos, setup="true", check="cmp name done")
    await fleet.end(job)
    began = next(one["startedAt"] for one in (await fleet("status"))["jobs"] if one["jobId"] == job)
    return max((repo / "refs/heads/work").stat().st_mtime for repo in repos) - began


async def measure(folder: Path, runs: int, delay: float) -> tuple[float, float]:
    def slow(request):
        time.sleep(delay)
        return WORK(request)

    async with AsyncExitStack() as stack:
        model = stack.enter_context(ModelServer())
        temporal = Temporal(shutil.which("temporal") or TOOLS / "temporal/bin/temporal", folder)
        temporal.start()
        stack.callback(temporal.kill)
        fleets = []
        for number in range(WORKERS):
            user = User(folder / f"home{number}", folder, model.url)
            stack.callback(stop_daemon, user.home)
            stack.push_async_callback(user.close)
            fleets.append(Fleet(user, temporal, folder, queue="benchmark"))
        fleet = fleets[0]
        workers = await asyncio.gather(*(one.worker("--slots", "1") for one in fleets))

        model.default = held = Held("Done")  # Until each worker has a run.
        warming = await fleet.start([remote(folder, f"warm{n}") for n in range(WORKERS)], setup=":")
        await model.request(WORKERS)
        held.release()
        await fleet.end(warming)

        model.default = slow
        four = await timed(fleet, "four", runs)
        for worker in workers[1:]:
            worker.terminate()
        await asyncio.gather(*(worker.wait() for worker in workers[1:]))
        return await timed(fleet, "one", runs), four


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=4)
    parser.add_argument("--delay", type=float, default=12, help="seconds for each model request")
    args, load = parser.parse_args(), os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder:
        one, four = asyncio.run(measure(Path(folder).resolve(), args.runs, args.delay))
    rows = [
        ["Figure", "Value"],
        ["One worker", f"{one:.1f} s"],
        ["Four workers", f"{four:.1f} s"],
        ["Speed-up", f"{one / four:.2f}"],
        ["Overhead of a run", f"{one / args.runs - REQUESTS * args.delay:.1f} s"],
    ]
    print(markdown(rows), machine(load), sep="\n\n")
    return int(one / four < TARGET)


if __name__ == "__main__":
    raise SystemExit(main())
