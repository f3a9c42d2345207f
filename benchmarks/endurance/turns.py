"""Turn after turn in one daemon, which must not grow."""

import os
from typing import NamedTuple

from benchmarks.endurance.rig import Row, fresh_lane
from benchmarks.race.client import Client
from benchmarks.race.lane import FILES
from benchmarks.race.processes import memory
from benchmarks.table import number

TURNS_PER_AGENT = 10
MAX_MEMORY_GROWTH = 1.05


class _Footprint(NamedTuple):
    mib: float
    descriptors: int
    tasks: int


def many_turns(turns: int) -> list[Row]:
    """Every turn reads a file and answers. The first fifth fills the caches."""
    settled = turns // 5
    with fresh_lane() as lane, lane.launch() as client:
        for done in range(turns):
            if done == settled:
                before = _footprint(client)
            if done % TURNS_PER_AGENT == 0:
                session = client.new_session()
            lane.run(client, session, f"Prompt {done}", calls=[lane.read_call(done % FILES)])
        after = _footprint(client)

    def row(what: str, old: float, new: float, growth: float = 1) -> Row:
        label = f"From turn {settled:,} to turn {turns:,}: {what}"
        target = f"at most {growth:g} times" if growth > 1 else "no more"
        return Row(label, f"{number(old)} to {number(new)}", target, new <= old * growth)

    return [
        row("RSS, MiB", before.mib, after.mib, MAX_MEMORY_GROWTH),
        row("descriptors", before.descriptors, after.descriptors),
        row("tasks", before.tasks, after.tasks),
    ]


def _footprint(client: Client) -> _Footprint:
    client.rest(0.2)
    status = client.call("daemon/status")
    descriptors = os.listdir(f"/proc/{status['pid']}/fd")
    return _Footprint(memory([status["pid"]])[0], len(descriptors), status["tasks"])
