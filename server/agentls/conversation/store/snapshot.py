"""Opens a conversation without a replay: the latest turns of its branch, with deltas merged."""

import sqlite3
from collections.abc import Iterable, Iterator

from agentls.conversation.records import Progress
from agentls.conversation.store.entries import ANCESTRY
from agentls.conversation.store.events import stored_events
from agentls.conversation.store.queries import LAST_SEQ
from agentls.tools.truncate import truncate
from agentls_protocol.agents import TurnResult
from agentls_protocol.wire import Json

MAX_CHARS = 16 * 2**20
"""Turns before those that add up to this are left out."""
_DELTAS = ("text.delta", "reasoning.delta", "tool.output")
_BETWEEN_TURNS = ("files.reverted", "history.compacted", "mail.sent", "child.started")


def latest_turns(
    connection: sqlite3.Connection, agent_id: str, most: int
) -> tuple[list[Json], int, int]:
    """Their events, how many turns came before them, and the last `seq`."""
    select = f"SELECT progress, {LAST_SEQ} FROM agents WHERE id = ?"
    if not (row := connection.execute(select, (agent_id,)).fetchone()):
        return [], 0, 0
    progress, seq = Progress.model_validate_json(row[0]), row[1]
    # By turn: the last event that belongs to this branch, if the branch leaves the turn midway.
    cuts: dict[str, int | None] = dict(
        connection.execute(
            f"""{ANCESTRY} SELECT turn_id, (
                SELECT last.seq FROM entries AS later WHERE later.agent_id = :agent
                AND later.id = last.id + 1 AND later.turn_id = last.turn_id
                AND later.kind NOT IN ('steer', 'follow_up')
            ) FROM (
                SELECT turn_id, max(id) AS id, seq FROM branch WHERE turn_id NOT NULL GROUP BY 1
            ) AS last ORDER BY last.id""",
            {"agent": agent_id, "head": progress.head, "stop": ""},
        ).fetchall()
    )
    if progress.turn:
        cuts.setdefault(progress.turn.turn_id, None)
    shown: list[list[Json]] = []
    size = 0
    for turn_id in list(cuts)[: -most - 1 : -1]:
        if size > MAX_CHARS:
            break
        events = _events_from(connection, agent_id, turn_id, seq)
        shown.append(_merged(e for e in events if _belongs(e, turn_id, cuts[turn_id])))
        size += len(str(shown[-1]))
    return [event for turn in reversed(shown) for event in turn], len(cuts) - len(shown), seq


def result_of(connection: sqlite3.Connection, agent_id: str, turn_id: str) -> TurnResult | None:
    select = "SELECT first_seq - 1 FROM turns WHERE id = ? AND agent_id = ?"
    start = connection.execute(select, (turn_id, agent_id)).fetchone()
    for events, _ in stored_events(connection, agent_id, start[0]) if start else ():
        for event in events:
            if event["type"] == "turn.ended" and event["turnId"] == turn_id:
                return TurnResult.model_validate(event)
    return None


def _events_from(
    connection: sqlite3.Connection, agent_id: str, turn_id: str, last_seq: int
) -> Iterator[Json]:
    """From the start of this turn up to the next one's."""
    bounds = connection.execute(
        """SELECT first_seq - 1, coalesce((
            SELECT min(first_seq) FROM turns AS next
            JOIN events AS opening ON (opening.agent_id, opening.seq) = (:agent, next.first_seq)
            WHERE next.agent_id = :agent AND next.first_seq > turns.first_seq
            -- A draft's merge and a team's work count as turns for undo alone.
            AND json_extract(iif(typeof(data) = 'text', data, NULL), '$.turnId') = next.id
        ), :end) FROM turns WHERE id = :turn""",
        {"agent": agent_id, "turn": turn_id, "end": last_seq + 1},
    ).fetchone()
    for events, _ in stored_events(connection, agent_id, *bounds) if bounds else ():
        yield from events


def _belongs(event: Json, turn_id: str, cut: int | None) -> bool:
    if event.get("turnId") != turn_id:
        return event["type"] in _BETWEEN_TURNS
    return cut is None or event["seq"] <= cut or event["type"] == "turn.ended"


def _merged(events: Iterable[Json]) -> list[Json]:
    runs: list[list[Json]] = []
    for event in events:
        last = runs[-1][-1] if runs else {}
        same = (last.get("type"), last.get("callId")) == (event["type"], event.get("callId"))
        if same and event["type"] in _DELTAS:
            runs[-1].append(event)
        else:
            runs.append([event])
    for run in runs:
        if run[-1]["type"] in _DELTAS:
            text = "".join(event["text"] for event in run)
            run[-1]["text"] = truncate(text) if run[-1]["type"] == "tool.output" else text
    return [run[-1] for run in runs]
