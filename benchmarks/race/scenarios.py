"""What is timed. A figure counts only if the work was really done."""

import contextlib
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from statistics import median

from benchmarks.race.client import Client, check, ms
from benchmarks.race.lane import FILES, Lane
from benchmarks.race.processes import cpu_seconds, memory
from tests.support.model_server import Answer, Text

Figures = dict[str, float]
THOUGHT = "The answer should be in the next file, so I will read that first."


@dataclass(frozen=True)
class Sizes:
    chunks: int = 20_000
    tool_calls: int = FILES
    sessions: int = 20
    turns: int = 200
    samples: int = 5
    """Of a short latency. The run's figure is their median."""
    idle_seconds: float = 10
    settle_seconds: float = 2
    """Left to a process before its memory or idle CPU is read."""
    aftermath_seconds: float = 0.5
    """Left to a process after its first turn."""
    pause_seconds: float = 0.2
    """Before a timed prompt, so that the last turn's aftermath is over."""


Scenario = Callable[[Lane, Sizes], Figures]


def first_launch(lane: Lane, sizes: Sizes) -> Figures:
    with lane.launch() as client:
        turn = lane.run(client, client.new_session(), "Opening prompt")
        client.rest(sizes.aftermath_seconds)
    lane.version = client.version or lane.ask_version()
    return {"empty_home_ms": ms(client.spawned, turn.first_chunk)}


def start(lane: Lane, sizes: Sizes) -> Figures:
    if lane.contestant.has_daemon:
        with _warmed(lane, sizes):
            pass  # An earlier editor leaves the daemon running.
    with lane.launch() as client:
        initialized = client.read_at
        session = client.new_session()
        turn = lane.run(client, session, "Opening prompt")
        size = lane.model.requests[0].size
        client.rest(sizes.aftermath_seconds)
        warm = [_first_chunk_ms(lane, sizes, client, session, n) for n in range(sizes.samples)]
        return {
            "initialize_ms": ms(client.spawned, initialized),
            "cold_ms": ms(client.spawned, turn.first_chunk),
            "warm_ms": median(warm),
            "request_bytes": size,
        }


def stream(lane: Lane, sizes: Sizes) -> Figures:
    text = Text.numbered(sizes.chunks)
    with _warmed(lane, sizes) as (client, session):
        cpu = time.process_time()
        turn = lane.run(client, session, "Say a lot", text)
        return {
            "stream_ms": ms(turn.started, turn.last_chunk),
            "stream_own_cpu_ms": ms(cpu, time.process_time()),
            "stream_messages": len(turn.chunks),
        }


def tools(lane: Lane, sizes: Sizes) -> Figures:
    """A round trip runs from one model request to the next, on the model's clock."""
    calls = [lane.read_call(n) for n in range(sizes.tool_calls)]
    with _warmed(lane, sizes) as (client, session):
        lane.run(client, session, "Read the files", calls=calls)
    steps = lane.model.requests
    check(len(steps) == len(calls) + 1, f"{len(steps)} model requests")
    for n, step in enumerate(steps[1:]):
        check(b"file-%d-contents" % n in step.body, f"file {n} did not reach the model")
    return {"tool_ms": ms(steps[0].at, steps[-1].at) / len(calls)}


def cancel(lane: Lane, sizes: Sizes) -> Figures:
    """Cancels just after a chunk, so an agent that only looks between chunks takes 200 ms."""
    times = []
    with _warmed(lane, sizes) as (client, session):
        for n in range(sizes.samples):
            lane.model.play([Text.numbered(200, delay=0.2)])
            turn = client.prompt(session, f"Go slowly {n}")
            client.wait(lambda: len(client.turn.chunks) >= 2 or client.turn.ended)
            check(not turn.ended, f"the turn ended before the cancel, with {turn.outcome}")
            sent = time.monotonic()
            client.cancel()
            client.wait(lambda: client.turn.ended)
            check(len(turn.chunks) < 200, "the cancel did not stop the stream")
            if turn.outcome != "cancelled":
                print(f"  a cancelled turn was reported as {turn.outcome}", file=sys.stderr)
            times.append(ms(sent, turn.ended))
            client.rest(sizes.pause_seconds)
        lane.run(client, session, "Still there?")
    return {"cancel_ms": median(times)}


def footprint(lane: Lane, sizes: Sizes) -> Figures:
    with contextlib.ExitStack() as stack:
        client, _ = stack.enter_context(_warmed(lane, sizes))
        clients, leaders = [client], lane.leaders(client)
        client.rest(sizes.settle_seconds)
        rss_one, _ = memory(leaders)
        for n in range(1, sizes.sessions):
            if client.one_session_per_process:
                client = stack.enter_context(lane.launch())
                clients.append(client)
            lane.run(client, client.new_session(), f"Prompt {n}")
        client.rest(sizes.settle_seconds)
        rss_many, pss_many = memory(lane.leaders(*clients))
        return {"rss_one_mib": rss_one, "rss_many_mib": rss_many, "pss_many_mib": pss_many}


def idle(lane: Lane, sizes: Sizes) -> Figures:
    with _warmed(lane, sizes) as (client, _):
        leaders = lane.leaders(client)
        client.rest(sizes.settle_seconds)
        before = cpu_seconds(leaders)
        client.rest(sizes.idle_seconds)
        return {"idle_cpu_ms": round(ms(before, cpu_seconds(leaders)))}


def long(lane: Lane, sizes: Sizes) -> Figures:
    """In each turn before the timed ones, the model thinks, reads a file and answers."""
    filling = range(2, sizes.turns - sizes.samples + 1)
    with _warmed(lane, sizes) as (client, session):
        for n in filling:
            step = Answer(calls=lane.read_call(n % FILES).calls, reasoning=THOUGHT)
            lane.run(client, session, f"Prompt {n}.", calls=[step])
        timed = range(filling.stop, sizes.turns + 1)
        late = [_first_chunk_ms(lane, sizes, client, session, n) for n in timed]
    last = lane.model.requests[0]
    check(b"Prompt 2." in last.body, "the early turns no longer reach the model")
    read = sum("line 39 of file" in result for result in last.results)
    check(read == len(filling), f"{read} of {len(filling)} results reach the model")
    return {"late_ms": median(late), "late_bytes": last.size}


@contextlib.contextmanager
def _warmed(lane: Lane, sizes: Sizes) -> Iterator[tuple[Client, str]]:
    """A process with a session that has had one turn."""
    with lane.launch() as client:
        session = client.new_session()
        lane.run(client, session, "Opening prompt")
        client.rest(sizes.aftermath_seconds)
        yield client, session


def _first_chunk_ms(lane: Lane, sizes: Sizes, client: Client, session: str, n: int) -> float:
    client.rest(sizes.pause_seconds)
    turn = lane.run(client, session, f"Prompt {n}.")
    return ms(turn.started, turn.first_chunk)


SCENARIOS: dict[str, Scenario] = {
    scenario.__name__: scenario
    for scenario in (start, stream, tools, cancel, footprint, long, idle)
}
