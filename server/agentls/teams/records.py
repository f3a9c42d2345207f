"""What is stored of a team beside its tasks and mail. These shapes are a storage format."""

from typing import Literal

from agentls.conversation.records import Origin
from agentls_protocol.agents import Options
from agentls_protocol.wire import Json, Wire

LEAD, USER, BOARD = "lead", "user", "board"
"""`BOARD` signs what the daemon itself sends."""
DECISIONS = ("plan_approval", "shutdown")
REQUESTS = ("request", *DECISIONS)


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
