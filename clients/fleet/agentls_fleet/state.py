"""All that passes through Temporal: the state of a job, and what it and its workers exchange."""

import re
import secrets
from typing import Literal

from pydantic import Field

from agentls_fleet.job import Job
from agentls_protocol.errors import AgentlsError
from agentls_protocol.usage import Usage
from agentls_protocol.wire import Wire

Status = Literal["queued", "running", "waiting", "succeeded", "failed", "limited", "cancelled"]
UNDER_WAY = ("queued", "running", "waiting")
UNSUCCESSFUL = ("failed", "limited", "cancelled")


class Question(Wire):
    """What a run needs a person for."""

    key: str
    """The same for the same call, on any worker."""
    kind: Literal["approval", "question"]
    title: str
    reason: str = ""
    detail: str = ""
    """The command, the diff or the arguments."""


class Decision(Wire):
    key: str
    title: str
    allow: bool
    text: str = Field(default="", max_length=4000)


class Outcome(Wire):
    status: Status
    detail: str = ""
    usage: Usage | None = None
    commit: str | None = None
    """What was pushed to the branch."""
    question: Question | None = None


class Run(Wire):
    name: str
    url: str
    ref: str | None = None
    branch: str
    status: Status = "queued"
    detail: str = ""
    """What it is doing, or why it ended."""
    usage: Usage = Field(default_factory=Usage)
    commit: str | None = None
    worker: str | None = None
    question: Question | None = None
    decisions: list[Decision] = Field(default_factory=list)
    retries: int = 0
    holds_branch: bool = False
    """Of several attempts with one branch, it was the first to pass."""


class JobState(Wire):
    job_id: str
    job: Job
    runs: list[Run]

    @property
    def usage(self) -> Usage:
        return sum((run.usage for run in self.runs), Usage())

    @property
    def over(self) -> bool:
        return not any(run.status in UNDER_WAY for run in self.runs)

    @property
    def spent(self) -> bool:
        cap = self.job.limits.cost
        return cap is not None and sum(run.usage.cost or 0 for run in self.runs) >= cap

    def run(self, name: str | None) -> Run:
        """The only run of a job needs no name."""
        for run in self.runs:
            if run.name == name or (name is None and len(self.runs) == 1):
                return run
        problem = f"{self.job_id} has no run `{name}`" if name else "Name a run"
        names = ", ".join(run.name for run in self.runs[:10])
        raise AgentlsError("invalid_params", f"{problem}. Its runs start with: {names}.")

    def rivals(self, run: Run) -> list[Run]:
        """The other attempts that want its branch."""
        same = (one for one in self.runs if one.url == run.url and one.branch == run.branch)
        return [one for one in same if one is not run]

    def retry(self, wish: "Retry") -> None:
        self.job.limits.cost = wish.cost or self.job.limits.cost
        for run in self.runs:
            if run.name in wish.runs and run.status in UNSUCCESSFUL:
                run.status, run.detail, run.retries = "queued", "", run.retries + 1


class Assignment(Wire):
    job_id: str
    job: Job
    """With this run's repository alone."""
    run: Run
    has_rivals: bool


class Progress(Wire):
    """A heartbeat."""

    step: str = ""
    usage: Usage | None = None


class Spent(Wire):
    run: str
    usage: Usage


class Retry(Wire):
    runs: list[str]
    cost: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class Answer(Wire):
    run: str
    decision: Decision


def plan(job: Job, title: str) -> JobState:
    job_id = f"{_slug(title)}-{secrets.token_hex(3)}"
    branch = job.branch or "agentls/{job}" + ("-{attempt}" if job.attempts > 1 else "")
    runs, taken = [], set()
    for repo in job.repos:
        stem = name = _slug(re.split(r"[/:\\]", re.sub(r"/?\.git/*$|/+$", "", repo.url))[-1])
        number = 1
        while name.lower() in taken:  # Refs are files, and some file systems ignore case.
            number += 1
            name = f"{stem}-{number}"
        taken.add(name.lower())
        for attempt in range(1, job.attempts + 1):
            run = f"{name}.{attempt}" if job.attempts > 1 else name
            target = branch.format(job=job_id, run=run, attempt=attempt)
            runs.append(Run(name=run, url=repo.url, ref=repo.ref, branch=target))
    return JobState(job_id=job_id, job=job, runs=runs)


def cap_reached(job: Job) -> str:
    return f"The job reached its limit of ${job.limits.cost:g} (limits.cost)."


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9_]+", "-", text)[:40].strip("-") or "unnamed"
