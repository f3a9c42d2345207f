"""The job file. `python -m agentls_fleet.job` prints its JSON Schema."""

import json
import re
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

MAX_RUNS = 2000
_REF_PART = r"(?!\.)[^\x00-\x20\x7f~^:?*\[\\/]+(?<!\.lock)"
_REF = re.compile(rf"(?![-+]|.*(\.\.|@\{{)){_REF_PART}(/{_REF_PART})*(?<!\.)")
_CREDENTIAL = re.compile(r"https?://[^/]*@|\w+://[^/@]*:[^/@]*@", re.IGNORECASE)


def _url(text: str) -> str:
    if _CREDENTIAL.match(text):
        raise ValueError("a URL must hold no credential; give that to the workers' git")
    if text.startswith("-") or not text.isprintable():
        raise ValueError("this is not a git URL")
    return text


def _ref(text: str) -> str:
    if not _REF.fullmatch(text):
        raise ValueError("git does not allow this name")
    return text


def _seconds(schema: dict[str, Any]) -> None:
    schema.pop("anyOf", None)
    schema["type"] = ["number", "string"]


Url = Annotated[str, Field(min_length=1, max_length=500), AfterValidator(_url)]
Ref = Annotated[str, Field(max_length=200), AfterValidator(_ref)]
Command = Annotated[str, Field(min_length=1, max_length=10_000)]


class Section(BaseModel):
    model_config = ConfigDict(
        extra="forbid",
        str_strip_whitespace=True,
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class Repo(Section):
    url: Url
    ref: Ref | None = None
    """The branch, tag or full commit id to start from; by default the remote's HEAD."""

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, given: Any) -> Any:
        return {"url": given} if isinstance(given, str) else given


class RunLimits(Section):
    cost: float | None = Field(default=None, gt=0)
    tokens: int | None = Field(default=None, gt=0)
    requests: int | None = Field(default=None, gt=0)
    seconds: float | None = Field(default=None, gt=0, json_schema_extra=_seconds)


class Limits(Section):
    cost: float | None = Field(default=None, gt=0)
    """Dollars, for the whole job."""
    run: RunLimits = Field(default_factory=RunLimits)
    """For each run, with its sub-agents."""
    checks: int = Field(default=3, ge=1, le=100)
    """A run fails once `check` has failed this often."""
    command: float = Field(default=1800, gt=0, le=86_400, json_schema_extra=_seconds)
    """How long `setup` and `check` may take, each time."""
    heartbeat: float = Field(default=30, ge=3, le=3600, json_schema_extra=_seconds)
    """A worker that is silent for this long loses its runs to others."""


class Job(Section):
    prompt: str = Field(min_length=1, max_length=50_000)
    profile: str = Field(default="code", min_length=1, max_length=128)
    """The name of a profile that the workers have."""
    repos: list[Repo] = Field(min_length=1, max_length=MAX_RUNS)
    setup: Command | None = None
    """Runs in the sandbox before the agent starts."""
    check: Command | None = None
    """Runs in the sandbox when the agent is done. Exit status 0 is success."""
    attempts: int = Field(default=1, ge=1, le=100)
    """Independent runs for each repository."""
    branch: Ref | None = None
    """Where a run's commits go. It may hold {job}, {run} and {attempt}."""
    parallel: int = Field(default=20, ge=1, le=500)
    """The most runs at a time."""
    limits: Limits = Field(default_factory=Limits)
    store: Url | None = None
    """The git repository in which runs save their progress; by default each one's own."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if len(self.repos) * self.attempts > MAX_RUNS:
            raise ValueError(f"repos times attempts must be at most {MAX_RUNS:,}")
        if re.search("[{}]", re.sub(r"\{(job|run|attempt)\}", "", self.branch or "")):
            raise ValueError("branch knows only {job}, {run} and {attempt}")
        seen = set()
        for repo in self.repos:
            if repo.url in seen and "{run}" not in (self.branch or ""):
                raise ValueError(f"{repo.url} is listed twice, so branch must hold {{run}}")
            seen.add(repo.url)
        return self


def schema() -> str:
    found = Job.model_json_schema()
    repos = found["properties"]["repos"]
    repos["items"] = {"anyOf": [{"type": "string"}, repos["items"]]}
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    return json.dumps(dialect | found, indent=2)


if __name__ == "__main__":
    print(schema())
