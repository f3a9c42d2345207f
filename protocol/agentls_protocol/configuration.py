"""Profiles, trust and the daemon's health."""

from typing import Literal

from agentls_protocol.wire import Json, Mode, Preset, Wire, WorkspaceRef


class ProfileInfo(Wire):
    name: str
    description: str
    policy: Preset
    mode: Mode
    """The one that a new agent starts in."""
    model: str | None = None
    source: Literal["builtin", "user", "project"]


class DescribedTool(Wire):
    name: str
    description: str
    parameters: Json


class PromptPreview(Wire):
    model: str | None = None
    """Absent if none is set. The prompt then is that for a model of no known family."""
    instructions: str
    tools: list[DescribedTool]


class ConfigProblem(Wire):
    uri: str
    line: int
    message: str
    severity: Literal["error", "warning"] = "error"


class ModelInfo(Wire):
    name: str
    """As `model` takes it."""
    configured: bool = False
    """The configuration or the environment names it."""
    context_window: int | None = None
    """In tokens, if the provider's list or the configuration gives it."""


class ModelList(Wire):
    models: list[ModelInfo]
    problems: list[str]
    """One line for each provider that could not be asked."""


class Profiles(Wire):
    profiles: list[ProfileInfo]
    problems: list[ConfigProblem]
    model: str | None = None
    """The model that an agent gets when nothing else names one."""
    profile: str | None = None
    """The user's default."""
    models: list[str]
    """Every model that the configuration names."""


class ProblemsChanged(Wire):
    workspace: str
    problems: list[ConfigProblem]


class TrustStatus(Wire):
    workspace: str
    state: Literal["no_config", "trusted", "untrusted", "changed"]
    asks: list[str]
    """What the project's files want that is not yet trusted, a line each."""
    digest: str
    """Identifies those wishes, for `trust/set`."""


class SetTrustParams(WorkspaceRef):
    trusted: bool = True
    digest: str | None = None
    """Refuse if the files no longer are what `trust/status` described."""


class Check(Wire):
    name: str
    status: Literal["ok", "warning", "problem"]
    detail: str
    fix: str | None = None


class DoctorParams(WorkspaceRef):
    live: bool = False
    """Also send the default model one tiny request with a tool call, which may be billed."""


class Checks(Wire):
    checks: list[Check]


class DaemonStatus(Wire):
    version: str
    pid: int
    standalone: bool
    started_at: float
    clients: int
    running_turns: int
    loaded_agents: int
    tasks: int
