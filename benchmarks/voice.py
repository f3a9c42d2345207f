"""What the daemon adds to a live conversation: `python -m benchmarks.voice`."""

import asyncio
import contextlib
import multiprocessing
import os
import tempfile
from collections import deque
from collections.abc import AsyncIterator
from multiprocessing.synchronize import Event
from pathlib import Path
from statistics import median, quantiles
from time import monotonic as now

from agentls_client import Agent, Client, Talk, daemon
from agentls_protocol import methods
from agentls_protocol.wire import Empty
from benchmarks.race.processes import memory
from benchmarks.table import machine, markdown, number
from tests.support.live_server import SERVERS, Say, tone
from tests.support.live_server.server import LiveServer
from tests.support.model_server import ModelServer, Text
from tests.support.user import clean_env, stop_daemon

AGENTS = 10
CHUNKS_PER_SECOND = 50
TIMED_PIECES = 400
PIECE = tone(0.1)[:960]
"""20 ms."""
EXCHANGES, EXCHANGE_SECONDS = 60, 30
"""In each direction, so an hour in all."""


def stream_text(env: dict[str, str], ws: Path, streaming: Event) -> None:
    """In a process of its own, which is ended from outside."""

    async def run(url: str) -> None:
        own = {"AGENTLS_MODEL": "openai-chat:scripted", "OPENAI_BASE_URL": f"{url}/v1"}
        async with Client(daemon(env=env | own), roots=ws, cancel_on_exit=True) as client:
            agents = [await client.create(policy="read_only") for _ in range(AGENTS)]
            for turn in [agent.prompt("Write") for agent in agents]:
                async for event in turn:
                    if event.type == "text.delta":
                        break
            streaming.set()
            await client.wait_closed()

    with ModelServer([Text.numbered(10_000, 1 / CHUNKS_PER_SECOND)] * AGENTS) as model:
        asyncio.run(run(model.url))


@contextlib.asynccontextmanager
async def text_agents(env: dict[str, str], ws: Path) -> AsyncIterator[None]:
    context = multiprocessing.get_context("spawn")
    streaming = context.Event()
    process = context.Process(target=stream_text, args=(env, ws, streaming))
    process.start()
    try:
        assert await asyncio.to_thread(streaming.wait, 120), "the text agents did not start"
        yield
    finally:
        process.kill()
        process.join()


async def delays(live: LiveServer, agent: Agent, talk: Talk) -> dict[str, list[float]]:
    """In ms. Both ends are in this process, so they share a clock."""
    sent = {"in": deque[float](), "out": deque[float]()}
    taken: dict[str, list[float]] = {"in": [], "out": []}

    def arrived(direction: str) -> None:
        taken[direction].append(1000 * (now() - sent[direction].popleft()))

    async def listen() -> None:
        async for _ in talk:
            arrived("out")
            if len(taken["out"]) == TIMED_PIECES:
                return

    await talk.microphone(True)
    live.play([Say("Speaking.", seconds=0, ends=False)])
    turn, session = agent.prompt("Speak"), live.sessions[-1]
    await live.until(lambda: session.responding)
    live.on_audio, listening = lambda _: arrived("in"), asyncio.create_task(listen())
    for _ in range(TIMED_PIECES):
        sent["in"].append(now())
        await talk.send(PIECE)
        await asyncio.sleep(0.01)
        sent["out"].append(now())
        await session.send_audio(PIECE)
        await asyncio.sleep(0.01)
    await listening
    await live.until(lambda: not sent["in"])
    await session.end_response(interrupted=False)
    await turn
    return taken


async def an_hour(live: LiveServer, agent: Agent, talk: Talk, pid: int) -> list[float]:
    """The daemon's memory in MB, after each ten minutes of audio."""

    async def discard() -> None:
        async for _ in talk:
            pass

    live.on_audio, second, sizes = lambda _: None, tone(1), []
    discarding = asyncio.create_task(discard())
    for exchange in range(1, EXCHANGES + 1):
        for _ in range(EXCHANGE_SECONDS):
            await talk.send(second)
        live.play([Say("word " * 75, seconds=EXCHANGE_SECONDS)])
        assert (await agent.prompt("Go on")).status == "completed"
        if exchange % 10 == 0:
            sizes.append(memory([pid])[0])
    discarding.cancel()
    return sizes


async def measure(provider: str, home: Path) -> list[str]:
    (ws := home / "ws").mkdir()
    async with SERVERS[provider](home) as live:
        env = clean_env(home) | live.env
        async with Client(daemon(env=env), roots=ws) as client:
            pid = (await client.call(methods.DAEMON_STATUS, Empty())).pid
            agent = await client.create(policy="read_only")
            async with agent.talk(live.model, paced=False) as talk:
                async with text_agents(env, ws):
                    taken = await delays(live, agent, talk)
                sizes = await an_hour(live, agent, talk, pid)
    timings = [f"{median(ms):.1f} / {quantiles(ms, n=100)[98]:.1f}" for ms in taken.values()]
    return [provider, *timings, ", ".join(map(number, sizes))]


def main() -> None:
    load = os.getloadavg()[0]
    rows = [["Protocol", "In, ms (median / p99)", "Out, ms", "MB after each 10 minutes"]]
    for provider in SERVERS:
        with tempfile.TemporaryDirectory(prefix="voice-") as name:
            try:
                rows.append(asyncio.run(measure(provider, Path(name).resolve())))
            finally:
                stop_daemon(Path(name).resolve())
    print(markdown(rows), machine(load), sep="\n\n")


if __name__ == "__main__":
    main()
