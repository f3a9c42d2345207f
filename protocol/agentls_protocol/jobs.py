"""Commands that agents keep running in the background."""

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
