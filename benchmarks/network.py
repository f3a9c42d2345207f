"""What the sandbox's network costs, through the real daemon: `python -m benchmarks.network`.

curl downloads from a server on loopback, alone and from inside the sandbox, and times itself. With
`--before`, a command that does nothing is timed here and in an earlier installation, by turns.
"""

import argparse
import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.table import machine
from benchmarks.workspace import call_ms, make_workspace
from tests.support.channels import ProcessChannel
from tests.support.editor import FakeEditor
from tests.support.file_calls import Driver
from tests.support.model_server import ModelServer
from tests.support.servers import Site
from tests.support.user import User

MEBIBYTES = 1024
DOWNLOADS = 5
COMMANDS = 60
MIN_THROUGHPUT_RATIO = 1 / 3
MAX_COMMAND_RATIO = 1.5
ROUTES = {"tunnel": "--noproxy '' --proxytunnel", "plain HTTP": "--noproxy ''", "local port": ""}


async def start(program: str, top: Path, model: ModelServer) -> tuple[Driver, FakeEditor]:
    top.mkdir()
    env, root = User(top / "home", top, model.url).env, make_workspace(top / "workspace", 100)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(
        program, "serve", "--standalone", cwd=root, env=env, **pipes
    )
    editor = FakeEditor(ProcessChannel(process), root)
    await editor.initialize()
    return await Driver.create(editor, model), editor


async def measure_throughput(agent: Driver) -> bool:
    speeds: dict[str, list[float]] = {route: [] for route in ("alone", *ROUTES)}
    with Site() as site:
        url = site.serve("/", [bytes(2**20)] * MEBIBYTES, content_length=str(MEBIBYTES << 20))
        curl = f"curl -sf -o /dev/null -w '%{{speed_download}}' {url}"
        for _ in range(DOWNLOADS):
            alone = await asyncio.to_thread(subprocess.check_output, curl, shell=True, env={})
            speeds["alone"].append(float(alone))
            for route, flags in ROUTES.items():
                await agent.call("run_command", command=f"{curl} {flags}")
                speeds[route].append(float(agent.ended[0]["output"].split()[0]))
    medians = {route: statistics.median(found) for route, found in speeds.items()}
    for route, speed in medians.items():
        print(f"download, {route:20} {speed / 1e6:8.0f} MB/s, {speed / medians['alone']:.2f} times")
    return min(medians.values()) / medians["alone"] >= MIN_THROUGHPUT_RATIO


async def measure_command(agents: list[Driver]) -> bool:
    rounds = [
        [await call_ms(agent, "run_command", command=f": {number}") for agent in agents]
        for number in range(COMMANDS)
    ]
    now, *earlier = map(statistics.median, zip(*rounds, strict=True))
    print(f"a command that does nothing    {now:8.1f} ms")
    for before in earlier:
        print(f"  before                       {before:8.1f} ms, now {now / before:.2f} times")
    return all(now / before <= MAX_COMMAND_RATIO for before in earlier)


async def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--before", metavar="PROGRAM", help="an earlier installation's agentls")
    programs = [str(Path(sys.executable).with_name("agentls")), parser.parse_args().before]
    load = os.getloadavg()[0]
    with tempfile.TemporaryDirectory() as folder, ModelServer() as model:
        started = [
            await start(program, Path(folder, str(number)), model)
            for number, program in enumerate(filter(None, programs))
        ]
        try:
            quick = await measure_command([agent for agent, _ in started])
            wide = await measure_throughput(started[0][0])
        finally:
            for _, editor in started:
                await editor.close()
    print(machine(load))
    return quick and wide


if __name__ == "__main__":
    sys.exit(0 if asyncio.run(main()) else "A target was missed.")
