"""What a run has done so far, as a commit under a ref that is no branch.

Each checkpoint descends from the last, and is pushed without force. So once another worker has
saved the run, its earlier worker no longer can.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from pydantic import Field, ValidationError

from agentls_fleet.git import Git, GitError
from agentls_fleet.job import Job
from agentls_fleet.state import Run
from agentls_protocol.usage import Usage
from agentls_protocol.wire import Wire

ObjectId = Annotated[str, Field(pattern=r"^[0-9a-f]{40,64}$")]


class CommandLog(Wire):
    name: Literal["setup", "check"]
    passed: bool
    output: str


class Tally(Wire):
    """What counts towards a run's limits. A retry starts a new one."""

    retries: int = 0
    usage_before: Usage = Field(default_factory=Usage)
    seconds: float = 0
    failed_checks: int = 0


class Checkpoint(Wire):
    base: ObjectId
    head: ObjectId
    files: ObjectId
    """The tree of the work folder, with what is not committed."""
    phase: Literal["start", "work", "check", "push"] = "start"
    usage: Usage = Field(default_factory=Usage)
    tally: Tally = Field(default_factory=Tally)
    decisions_told: int = 0
    commands: dict[str, CommandLog] = Field(default_factory=dict)
    """The latest of each name."""
    conversation: str = Field(default="", exclude=True)
    """As `agent/export` gives it."""


@dataclass
class Checkpoints:
    git: Git
    url: str
    ref: str
    latest: str | None = None

    @classmethod
    def of(cls, git: Git, job_id: str, job: Job, run: Run) -> Self:
        return cls(git, job.store or run.url, f"refs/agentls/fleet/{job_id}/{run.name}")

    async def load(self, *fetch_flags: str) -> Checkpoint | None:
        if not await self.git.tip(self.url, self.ref):
            return None
        self.latest = await self.git.fetch(self.url, self.ref, "--no-tags", *fetch_flags)
        try:
            saved = Checkpoint.model_validate_json(await self._read("run.json"))
        except ValidationError:
            raise GitError(f"{self.ref} holds no checkpoint of this version.") from None
        saved.conversation = await self._read("conversation.json")
        return saved

    async def save(self, checkpoint: Checkpoint) -> None:
        """Raises `Moved` if another worker has saved the run meanwhile."""
        rows = [f"040000 tree {checkpoint.files}\tfiles\n"]
        texts = {"run": checkpoint.model_dump_json(), "conversation": checkpoint.conversation}
        for name, text in texts.items():
            blob = await self.git("hash-object", "-w", "--stdin", stdin=text)
            rows.append(f"100644 blob {blob}\t{name}.json\n")
        tree = await self.git("mktree", stdin="".join(rows))
        parents = [checkpoint.head, *filter(None, [self.latest])]
        commit = await self.git.commit(tree, parents, "Checkpoint")
        await self.git.push(self.url, commit, self.ref)
        self.latest = commit

    async def _read(self, name: str) -> str:
        return await self.git("cat-file", "blob", f"{self.latest}:{name}")
