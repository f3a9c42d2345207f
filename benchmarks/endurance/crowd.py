"""Many agents stream at once to one client, while a second client times its requests."""

import contextlib
import itertools
import math
import multiprocessing
import os
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from multiprocessing.connection import Connection
from statistics import median, quantiles
from time import monotonic as now

from benchmarks.endurance.rig import Row, fresh_lane
from benchmarks.race.client import Client, check, ms
from benchmarks.race.endpoint import Endpoint
from benchmarks.race.processes import cpu_seconds
from benchmarks.race.protocols import Native
from benchmarks.table import number
from tests.support.model_server import Json, Text

CHUNKS_PER_SECOND = 50
PROBE_PAUSE_SECONDS = 0.01
MIN_REQUESTS = 3
MAX_P99_MS = 50
MAX_WAIT_MS = 250


class _Follower(Native):
    """Keeps the text of every agent, and when each piece came."""

    def initialize(self) -> None:
        self.texts: dict[str, list[str]] = defaultdict(list)
        self.arrivals: dict[str, list[float]] = defaultdict(list)
        super().initialize()

    def waits_ms(self, start: float = 0, end: float = math.inf) -> list[float]:
        """Between the pieces of each stream, where the wait touches this period."""
        return [
            ms(before, after)
            for times in self.arrivals.values()
            for before, after in itertools.pairwise(times)
            if start <= after and before <= end
        ]

    def chunks(self) -> int:
        return sum(piece.count("w") for text in self.texts.values() for piece in text)

    def on_message(self, message: Json) -> None:
        if message.get("method") != "agent/event":
            super().on_message(message)
        elif (event := message["params"])["type"] == "text.delta":
            self.texts[event["agentId"]].append(event["text"])
            self.arrivals[event["agentId"]].append(self.read_at)


def crowd(agents: int, seconds: float) -> list[Row]:
    """Requests are timed from when the last agent starts to stream until the first one ends."""
    text = Text.numbered(int(seconds * CHUNKS_PER_SECOND), delay=1 / CHUNKS_PER_SECOND)
    with fresh_lane() as lane, _model_apart(text) as url:
        lane.env["OPENAI_BASE_URL"] = f"{url}/v1"
        with lane.launch(_Follower) as follower, lane.launch() as prober:
            assert isinstance(follower, _Follower)
            ids = [follower.new_session() for _ in range(agents)]
            prompts = [follower.request("agent/prompt", agentId=id, content="Go") for id in ids]
            follower.wait(lambda: len(follower.texts) == agents or follower.replies)
            daemon, requests = lane.leaders(), _requests(ids)
            began, cpu, chunks = now(), cpu_seconds(daemon), follower.chunks()
            with ThreadPoolExecutor(1) as thread:
                first_end = thread.submit(follower.wait, lambda: follower.replies)
                times: list[float] = []
                while len(times) < MIN_REQUESTS or not first_end.done():
                    times.append(_request_ms(prober, *next(requests)))
            ended = now()
            share = (cpu_seconds(daemon) - cpu) / (ended - began)
            rate = (follower.chunks() - chunks) / (ended - began)
            results = [follower.result(prompt) for prompt in prompts]
    check(all(result["status"] == "completed" for result in results), "a turn did not complete")
    check(all("".join(follower.texts[id]) == text.whole for id in ids), "some text was lost")
    p99 = quantiles(times, n=100, method="inclusive")[-1]
    label = f"{agents} agents streaming"
    waits = follower.waits_ms(began, ended)
    return [
        Row(
            f"{label}: longest wait for the next piece",
            f"{number(max(waits))} ms",
            f"at most {MAX_WAIT_MS} ms",
            max(waits) <= MAX_WAIT_MS,
        ),
        Row(f"{label}: median wait", f"{number(median(waits))} ms"),
        Row(f"{label}: longest wait, with start and end", f"{number(max(follower.waits_ms()))} ms"),
        Row(
            f"{label}: request latency, p99",
            f"{number(p99)} ms",
            f"under {MAX_P99_MS} ms",
            p99 < MAX_P99_MS,
        ),
        Row(f"{label}: median of {len(times):,} requests", f"{number(median(times))} ms"),
        Row(f"{label}: chunks delivered", f"{number(rate)} a second"),
        Row(f"{label}: the daemon's CPU", f"{share:.0%} of a core"),
    ]


def _requests(ids: list[str]) -> Iterator[tuple[str, Json]]:
    """One that the event loop answers alone, one that reads the store, and one that writes it."""
    for agent_id in itertools.cycle(ids):
        yield "daemon/status", {}
        yield "agent/list", {"limit": 20}
        yield "agent/rename", {"agentId": agent_id, "name": "Renamed"}


def _request_ms(client: Client, method: str, params: Json) -> float:
    client.rest(PROBE_PAUSE_SECONDS)
    sent = now()
    client.call(method, **params)
    return ms(sent, client.read_at)


@contextlib.contextmanager
def _model_apart(reply: Text) -> Iterator[str]:
    """In a process of its own, as its threads would keep the interpreter from our clock."""
    ours, theirs = multiprocessing.Pipe()
    process = multiprocessing.get_context("spawn").Process(target=_serve, args=(theirs, reply))
    process.start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        ours.close()
        process.join()


def _serve(parent: Connection, reply: Text) -> None:
    # A provider has its own machine. Here, its hundreds of threads at least keep to one core.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with Endpoint() as model:
        model.play([], default=reply)
        parent.send(model.url)
        parent.poll(None)
