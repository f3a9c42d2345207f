"""What a turn works with: the agent's profile and options, resolved against today's files."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

from agentls.config.loader import Configuration
from agentls.config.profile import Profile
from agentls.conversation.records import Spec
from agentls.hooks.runner import Hooks
from agentls.masking.mask import Mask
from agentls.models.model import Model
from agentls.models.names import ModelName
from agentls.models.pool import check_model
from agentls.models.types import ToolSpec
from agentls.policy.access import Access
from agentls.policy.policy import Policy
from agentls.tools.base import Tool
from agentls.turn.client import Hello
from agentls.turn.guides.gathering import Found
from agentls.turn.guides.guides import Guides
from agentls.workspace.files import Files
from agentls_protocol.agents import Options
from agentls_protocol.usage import Limits
from agentls_protocol.wire import Mode


class Ancestor(Protocol):
    """An agent whose options and caps bind its descendants too."""

    @property
    def id(self) -> str: ...

    @property
    def spec(self) -> Spec: ...

    @property
    def seconds(self) -> float: ...


class Live(Protocol):
    """A live conversation. While it lasts, its model answers the agent's requests."""

    listening: bool
    """The microphone is on."""

    def name(self, setup: "Setup") -> ModelName: ...

    async def model(self, setup: "Setup") -> Model: ...


@dataclass(frozen=True)
class Setup:
    """The part of a step that holds until the agent is configured or transferred."""

    spec: Spec
    """What it was made from."""
    hello: Hello
    config: Configuration
    profiles: Sequence[Profile]
    """The agent's own, then its ceilings."""
    options: Options
    limits: Limits
    ancestors: Sequence[Ancestor]
    policy: Policy
    files: Files
    mask: Mask
    hooks: Sequence[Hooks]
    """The agent's own, then the gates of its ancestors' clients."""
    load_model: Callable[[str, Callable[[str], None]], Awaitable[Model]]
    """By name. The callback is told how a download goes."""
    further_limits: Sequence[Callable[[], Awaitable[None]]] = ()
    """Each may raise an `AgentlsError` of the kind `limit`."""
    recaps: Sequence[Callable[[], Awaitable[str]]] = ()
    """Each says what a summary must carry word for word."""
    live: Live | None = None

    @property
    def profile(self) -> Profile:
        return self.profiles[0]

    @property
    def model_name(self) -> str:
        """Raises if there is none, or if the name is not one."""
        if self.live:
            return self.live.name(self).given
        name = self.options.model or self.hello.model or self.profile.model
        name = name or self.hello.env.get("AGENTLS_MODEL", "").strip() or self.config.settings.model
        return check_model(name, self.config.settings)

    @property
    def fallback_model(self) -> str | None:
        return None if self.live else self.options.fallback_model or self.profile.fallback_model


class Reader(NamedTuple):
    """As much of a model as decides its prompt and its tools."""

    name: str
    small: bool


@dataclass(frozen=True, kw_only=True)
class Kit(Setup):
    """The tools and instructions for a model, which need not be loaded."""

    reader: Reader
    tools: Mapping[str, Tool[Any]]
    listed_tools: Sequence[ToolSpec]
    """Those that the model should know of."""
    withheld_tools: Mapping[str, Tool[Any] | None]
    """Those that exist but are not offered: a built-in one, or None for a feature's."""
    instructions: Sequence[str]
    """What features add to the system prompt."""
    standing_guides: Found


@dataclass(frozen=True, kw_only=True)
class Step(Kit):
    """All that one request, and the calls in its reply, may use."""

    model: Model
    guides: Guides
    before_call: Callable[[Access], None]
    after_call: Callable[[Access], Awaitable[Sequence[str]]]
    """Gives what features add to the result."""
    latest: Callable[[], Awaitable[Setup]]
    """The mode may change while a call waits for a person."""
    switch_mode: Callable[[Mode], Awaitable[None]]


class Steps(Protocol):
    """Resolves them for one turn."""

    async def setup(self) -> Setup:
        """Made anew only if the agent was configured or transferred meanwhile."""

    async def next(self) -> Step:
        """For a request: the model, then the tools."""

    async def current(self) -> Step:
        """For a call: the last one, unless its setup is outdated."""
