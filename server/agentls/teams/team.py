"""A team as it is stored, and one change to it. A lone agent's board is a team of one."""

import sqlite3
from typing import Literal

from agentls.agents.agent import Agent
from agentls.agents.records import Origin
from agentls.store.database import Write, encode
from agentls_protocol.agents import Options
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Event, Notice
from agentls_protocol.teams import Task
from agentls_protocol.wire import Json, Wire

LEAD, USER, BOARD = "lead", "user", "board"
"""`BOARD` signs what the daemon itself sends."""
MAX_STREAK = 100


class Member(Wire):
    name: str
    agent_id: str
    auto_claim: bool = False
    retire_when_idle: bool = False
    state: Literal["active", "stuck", "cancelled", "leaving", "retired"] = "active"
    """Only an active member is woken."""
    failures: int = 0
    """Turns that failed in a row."""
    briefed: bool = False
    """It has read mail from the lead, and has not written back."""

    @property
    def present(self) -> bool:
        return self.state not in ("leaving", "retired")

    def revive(self) -> None:
        if self.present:
            self.state, self.failures = "active", 0


class TeamRecord(Wire):
    members: list[Member]
    """The lead comes first."""
    halted: bool = False
    """The lead was cancelled."""
    streak: int = 0
    """Messages since the user last spoke or a task was completed."""
    news: bool = False
    """Teammates have done something that the lead was not told of."""
    origin: Origin | None = None
    """What all turns that mail wakes count towards, and are undone with."""
    options: Options | None = None
    output_schema: Json | None = None
    """This and `options` are those of the lead's last prompt, for its turns that follow."""


def lead_of(agent: Agent) -> Agent:
    return agent.parent if agent.spec.member and agent.parent else agent


def read_tasks(connection: sqlite3.Connection, lead_id: str) -> dict[str, Task]:
    rows = connection.execute("SELECT data FROM tasks WHERE lead_id = ? ORDER BY rowid", (lead_id,))
    tasks = [Task.model_validate_json(data) for (data,) in rows.fetchall()]
    return {task.task_id: task for task in tasks}


def read_record(connection: sqlite3.Connection, lead_id: str) -> TeamRecord:
    if row := connection.execute("SELECT data FROM teams WHERE lead_id = ?", (lead_id,)).fetchone():
        return TeamRecord.model_validate_json(row[0])
    return TeamRecord(members=[Member(name=LEAD, agent_id=lead_id)])


class Team:
    """Change it inside `Teams.changing`, which stores all or nothing with the lead."""

    def __init__(self, lead: Agent, record: TeamRecord, tasks: dict[str, Task]) -> None:
        self.lead = lead
        self.record = record
        self.tasks = tasks
        self.parts: list[Event | Write] = []
        self._stored = record.to_json()

    @property
    def teammates(self) -> list[Member]:
        return self.record.members[1:]

    @property
    def talked_out(self) -> bool:
        return self.record.streak >= MAX_STREAK

    def find(self, agent_id: str) -> Member | None:
        return next((m for m in self.record.members if m.agent_id == agent_id), None)

    def member_of(self, agent: Agent) -> Member:
        if not (member := self.find(agent.id)):
            raise AgentlsError("not_found", f"The agent {agent.id} is in no team.")
        return member

    def named(self, name: str) -> Member:
        """One that has not left."""
        present = {m.name.casefold(): m for m in self.record.members if m.present}
        if member := present.get(name.strip().casefold()):
            return member
        names = ", ".join(member.name for member in present.values())
        raise AgentlsError("not_found", f"No member is named {name[:200]!r}. There are: {names}.")

    def count_message(self) -> None:
        self.record.streak += 1
        if self.record.streak == MAX_STREAK:
            self.warn(
                f"The team has sent {MAX_STREAK} messages without completing a task, which is "
                "the limit. Prompt the lead or send mail to let it go on."
            )

    def warn(self, message: str) -> None:
        self.parts.append(Notice(message=message, turn_id=self.turn_id))

    def execute(self, sql: str, *values: object) -> None:
        """When the change is stored, so no query sees it before."""
        self.parts.append(lambda connection: connection.execute(sql, values))

    @property
    def turn_id(self) -> str | None:
        return self.lead.turn.id if self.lead.turn else None

    def finish(self) -> list[Event | Write]:
        if (record := self.record.to_json()) != self._stored:
            self.execute("REPLACE INTO teams VALUES (?, ?)", self.lead.id, encode(record))
        return self.parts
