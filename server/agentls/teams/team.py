"""One change to a team. A lone agent's board is a team of one."""

from agentls.conversation.change import Part
from agentls.supervisor.agent import Agent
from agentls.teams.records import Member, TeamRecord
from agentls.teams.store import TeamStore
from agentls_protocol.errors import AgentlsError
from agentls_protocol.events import Notice
from agentls_protocol.teams import Task

MAX_STREAK = 100


def lead_of(agent: Agent) -> Agent:
    return agent.parent if agent.spec.member and agent.parent else agent


class Team:
    """Change it inside `Teams.changing`, which stores all or nothing with the lead."""

    def __init__(
        self, lead: Agent, store: TeamStore, record: TeamRecord, tasks: dict[str, Task]
    ) -> None:
        self.lead = lead
        self.store = store
        self.record = record
        self.tasks = tasks
        self.parts: list[Part] = []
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

    @property
    def turn_id(self) -> str | None:
        return self.lead.turn.id if self.lead.turn else None

    def finish(self) -> list[Part]:
        if self.record.to_json() != self._stored:
            self.parts.append(self.store.put_record(self.record))
        return self.parts
