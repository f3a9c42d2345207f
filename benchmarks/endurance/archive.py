"""A large store against a tenth of it: starting, listing, and opening an agent."""

import contextlib
import sqlite3
from collections import defaultdict
from pathlib import Path
from statistics import median
from time import monotonic as now

from agentls_protocol.address import state_folder
from benchmarks.endurance.rig import Row, fresh_lane
from benchmarks.race.client import Client, check, ms
from benchmarks.race.lane import Lane
from benchmarks.table import number

EVENTS_PER_AGENT = 100
SAMPLES = 9
MAX_RATIO = 1.2
"""What noise alone can make of two equal figures."""


def archive(agents: int, rounds: int) -> list[Row]:
    samples: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    small = agents // 10
    with fresh_lane() as one, fresh_lane() as other:
        lanes = {small: one, agents: other}
        events = {count: _fill(lane, count) for count, lane in lanes.items()}
        for _ in range(rounds):
            for count, lane in lanes.items():
                for what, figure in _visit(lane, count).items():
                    samples[what][count].append(figure)
    rows = [
        Row(
            f"Stored events, with {small:,} and {agents:,} agents",
            f"{events[small]:,} and {events[agents]:,}",
        )
    ]
    for what, found in samples.items():
        few, many = median(found[small]), median(found[agents])
        figure = f"{number(few)} and {number(many)} ms, {many / few:.2f} times"
        rows.append(Row(what, figure, f"at most {MAX_RATIO:g} times", many / few <= MAX_RATIO))
    return rows


def _fill(lane: Lane, agents: int) -> int:
    """The daemon stores one real conversation, whose rows are then copied. Returns the events."""
    with lane.launch() as client:
        client.call("agent/create", profile="code", agentId="stored-0")
        while client.call("agent/snapshot", agentId="stored-0")["seq"] < EVENTS_PER_AGENT:
            lane.run(client, "stored-0", "Read a file", calls=[lane.read_call(0)])
    lane.stop_daemon()
    with contextlib.closing(sqlite3.connect(Path(state_folder(lane.env), "agents.db"))) as db, db:
        for table in ("agents", "entries", "events", "turns", "usage"):
            _copy(db, table, agents - 1)
        select = "SELECT total(last) FROM (SELECT max(seq) AS last FROM events GROUP BY agent_id)"
        return int(db.execute(select).fetchone()[0])


def _copy(db: sqlite3.Connection, table: str, copies: int) -> None:
    def copied(column: str, kind: str) -> str:
        if kind != "TEXT":
            return column
        renamed = f"replace({column}, 'stored-0', 'stored-' || n)"
        renamed = f"replace({renamed}, 'turn-', 'turn-' || n || '-')"
        return f"iif(typeof({column}) = 'text', {renamed}, {column})"  # Packed events are blobs.

    columns = db.execute("SELECT name, type FROM pragma_table_info(?)", (table,)).fetchall()
    db.execute(
        "WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < ?)"
        f" INSERT INTO {table} SELECT {', '.join(copied(*column) for column in columns)}"
        f" FROM copies CROSS JOIN {table}",
        (copies,),
    )


def _visit(lane: Lane, agents: int) -> dict[str, float]:
    with lane.launch() as client:
        started = ms(client.spawned, client.read_at)
        # A turn waits for the model's SDK, whose import would slow whatever ran beside it.
        lane.run(client, client.new_session(), "Opening prompt")
        lists = [_list_ms(client, agents) for _ in range(SAMPLES)]
        opens = [_open_ms(client, f"stored-{agents * n // SAMPLES}") for n in range(SAMPLES)]
    lane.stop_daemon()
    return {
        "Starting the daemon, to the `initialize` reply": started,
        "Listing the latest 200 agents": median(lists),
        "Opening an agent: snapshot and subscribe": median(opens),
    }


def _list_ms(client: Client, stored: int) -> float:
    sent = now()
    listed = client.call("agent/list", limit=200)["agents"]
    check(len(listed) >= min(stored, 200), f"only {len(listed)} agents were listed")
    return ms(sent, client.read_at)


def _open_ms(client: Client, agent_id: str) -> float:
    sent = now()
    snapshot = client.call("agent/snapshot", agentId=agent_id)
    client.call("agent/subscribe", agentId=agent_id, after=snapshot["seq"])
    check(snapshot["events"] and snapshot["seq"] >= EVENTS_PER_AGENT, f"{agent_id} lacks events")
    return ms(sent, client.read_at)
