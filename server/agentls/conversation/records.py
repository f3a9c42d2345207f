"""What is stored of an agent beside its history and events. These shapes are a storage format."""

import hashlib
import os
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from pydantic import Field

from agentls.system.paths import RULES
from agentls_protocol.agents import Options, TurnResult
from agentls_protocol.extensions import ClientHook, ClientTool
from agentls_protocol.usage import Caps, Context, Usage
from agentls_protocol.wire import Json, Mode, Preset, Wire

MAX_TRACKED_FAILURES = 64


def new_id(prefix: str) -> str:
    return f"{prefix}-{os.urandom(6).hex()}"


@lru_cache(maxsize=256)
def stored_path(uri: str) -> Path:
    """Links are not followed: a root that has become one must not move the agent."""
    host, slash, rest = os.fsdecode(unquote_to_bytes(uri.removeprefix("file://"))).partition("/")
    return Path(RULES.from_uri(host, slash + rest) or host + slash + rest)


class Identity(NamedTuple):
    id: str
    workspace_uri: str


class Spec(Wire):
    """What seldom changes. Replace it, never mutate it: that is how a change is noticed."""

    name: str
    named: bool = False
    """Somebody chose the name; otherwise the first prompt supplies it."""
    created_at: float
    roots: list[str]
    """URIs, as is `config_dir`."""
    config_dir: str | None = None
    profile: str | Json
    policy: Preset | None = None
    """Replaces the profile's own."""
    ceilings: list[Json] = []
    """The profiles that it came from, as they were then. Each must permit a call too."""
    options: Options = Field(default_factory=Options)
    tools: list[ClientTool] = []
    hooks: list[ClientHook] = []
    trigger: str | None = None
    draft: str | None = None
    """The agent whose draft it works in."""
    member: str | None = None
    """Its name in a team: in its parent's, or else in its own."""
    profile_name: str
    preset: Preset
    model: str | None = None
    caps: Caps = Field(default_factory=Caps)
    """This and the three above are as last resolved, for lists and for descendants."""
    mode: Mode = "ask"
    """As last resolved: the one that it has while no option chooses another."""


class Budget(Wire):
    """The caps of a turn that this one descends from."""

    agent_id: str
    turn_id: str
    caps: Caps
    deadline: float | None = None


class Origin(Wire):
    """What a turn passes on to those that it causes."""

    turn_id: str
    trigger: str | None = None
    background: bool = False
    budgets: list[Budget] = []
    tool_lists: list[list[str]] = []


class TurnRecord(Wire):
    turn_id: str
    base: int
    """The head before the turn."""
    prompt: str | None = None
    """The start of the prompt's text; absent for a retry."""
    options: Options | None = None
    output_schema: Json | None = None
    trigger: str | None = None
    background: bool = False
    cause: str | None = None
    """The turn that it is undone with."""
    budgets: list[Budget] = []
    tool_lists: list[list[str]] = []
    """The `options.tools` of the turns that it descends from."""
    subagents: dict[str, bool] = {}
    """By each that it started, whether its result is still to come as a note."""
    usage: Usage = Field(default_factory=Usage)
    seconds: float = 0
    opened: bool = False
    """The hooks that precede the turn have run."""
    gated: bool = False
    """One of those may refuse the prompt."""
    announced: list[str] = []
    """The open calls that clients were told of."""
    begun: list[str] = []
    """The open calls that may have had an effect."""
    failures: dict[str, int] = {}
    """By call, how often it failed since the last call that succeeded."""
    counts: dict[str, int] = {}
    """Whatever else is bounded in a turn, by name."""
    result: TurnResult | None = None
    """Absent while the turn is open."""

    def count(self, name: str) -> int:
        self.counts[name] = self.counts.get(name, 0) + 1
        return self.counts[name]

    def note_outcome(self, name: str, arguments: str, *, ok: bool) -> None:
        if ok or len(self.failures) >= MAX_TRACKED_FAILURES:
            self.failures.clear()
        if not ok:
            same = hashlib.sha256(ascii((name, arguments)).encode()).hexdigest()[:12]
            self.failures[same] = self.failures.get(same, 0) + 1


def chosen_mode(spec: Spec, turn: TurnRecord | None) -> Mode | None:
    return (turn and turn.options and turn.options.mode) or spec.options.mode


class Progress(Wire):
    """What is written with every commit."""

    head: int = 0
    entries: int = 0
    usage: Usage = Field(default_factory=Usage)
    seconds: float = 0
    started: bool = False
    sent: tuple[str, Usage] | None = None
    """The model that is being asked, and what to count if the process dies meanwhile."""
    context: Context | None = None
    overhead: int = 0
    """The tokens of the last request's instructions and tools, by our estimate."""
    turn: TurnRecord | None = None
    """The open turn, or else the last one."""

    @property
    def open_turn(self) -> TurnRecord | None:
        return self.turn if self.turn and not self.turn.result else None

    @property
    def turn_id(self) -> str | None:
        """Of the open turn."""
        return self.open_turn.turn_id if self.open_turn else None
