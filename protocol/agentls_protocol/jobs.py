"""Commands outside a turn: those that agents keep in the background, and a client's own."""

from pydantic import Field

from agentls_protocol.wire import AgentRef, Params, Wire


class Job(Wire):
    agent_id: str
    job: int
    """Its number, as the model knows it."""
    command: str
    started_at: float
    urls: list[str]
    """Where a browser on the daemon's machine reaches the servers that it runs."""


class JobQuery(Params):
    agent_id: str | None = None
    """Only this agent and its descendants."""


class Jobs(Wire):
    jobs: list[Job]


class JobRef(AgentRef):
    job: int


class ExecParams(AgentRef):
    command: str
    """For bash, in the agent's first root."""
    timeout: float = Field(default=120, gt=0, le=86_400)


class Executed(Wire):
    succeeded: bool
    """Its exit status was 0."""
    output: str
    """As a model would get it: cut, masked, and with notes such as the exit status."""
