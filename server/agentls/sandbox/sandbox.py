"""The one interface to a sandbox back end."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

from agentls.config.allowance import Allowance
from agentls.config.locations import Locations
from agentls.sandbox.proxy.proxy import Proxy
from agentls.system.process import ProcessTree, spawn
from agentls.system.tap.tap import Tap

Network = Literal["none", "listed", "all"]


class SandboxError(Exception):
    """The sandbox cannot be set up for a command, which therefore does not run."""


@dataclass(frozen=True, slots=True)
class Confinement:
    """What one command may touch. All paths are real."""

    roots: Sequence[Path]
    home: Path
    scratch: Path
    """A folder of the daemon's, for the back end's own files."""
    writable: bool = False
    """Whether the roots are."""
    network: Network = "none"
    proxy: Proxy | None = None
    """Its only way out, unless the network is `all`. With `none`, that only says why it refuses."""
    read: Sequence[Path] = ()
    write: Sequence[Path] = ()
    links: Mapping[Path, Path] = field(default_factory=dict)
    """By the name that it was granted under, a path of `read` or `write`."""
    tmp: Path | None = None
    """The folder to show as /tmp, in place of an empty one."""
    caches: Path | None = None
    """Where to keep what package managers download."""
    allowance: Allowance = field(default_factory=Allowance)
    exceeded: Callable[[str, Allowance, bool], None] = lambda key, allowance, ended: None
    """Called with the limit that the command passed, and whether that ended it."""
    protected: Sequence[Path] = ()
    """Read-only, whatever else is granted."""
    frozen: Sequence[Path] = ()
    """Those of them that a rule protects."""
    replaced: Mapping[Path, tuple[Path, bool]] = field(default_factory=dict)
    """Path -> what to show in its place, even if protected, and whether that is writable."""
    hidden: Sequence[Path] = ()
    """Empty and read-only, likewise. No folder above these or the protected can be renamed."""
    redacted: Mapping[Path, bytes] = field(default_factory=dict)
    """What some hidden files hold, in place of nothing."""
    opened: Callable[[Path], None] = lambda path: None
    """Called on the event loop with a hidden path that the command has opened."""
    overlays: Mapping[Path, Path] = field(default_factory=dict)
    """File -> the file to show in its place."""
    layers: Mapping[Path, Path] = field(default_factory=dict)
    """Root -> the folder to show in its place."""
    borrowed: Sequence[Path] = ()
    """Real folders to show inside a layer, which no write may reach."""
    unconfined: bool = False
    """Show the overlays and layers, and restrict nothing."""
    group: str = ""
    background: bool = False
    """While a background command runs, the others of its group can reach its ports."""
    own_ports: Collection[int] = ()
    """It means to listen on these, so they do not lead to the machine's services."""
    serves: Callable[[Mapping[int, int]], None] = lambda ports: None
    """Told a background command's ports, each with the one on the machine that leads to it."""


@dataclass(frozen=True, slots=True)
class Invocation:
    """What to run. It starts in the first root, with no input."""

    argv: Sequence[str]
    env: Mapping[str, str]
    output: int
    """The descriptor for all that it prints."""
    tap: Tap | None = None


async def start(
    command: Invocation, cwd: Path, fds: Sequence[int] = (), *, contained: bool = False
) -> ProcessTree:
    """Start it as it stands: a back end's own program, or a command that nothing confines."""
    argv, tap, output = command.argv, command.tap, command.output
    return await spawn(
        tap.wrap(argv) if tap else argv,
        cwd=cwd,
        env=command.env,
        stdout=output,
        stderr=output,
        pass_fds=[*fds, *(tap.fds if tap else ())],
        contained=contained,
    )


class Sandbox(Protocol):
    @property
    def problem(self) -> str | None:
        """Why there is none."""

    @property
    def description(self) -> str:
        """The back end and its version; where there is none, how to get one."""

    @property
    def program(self) -> Path | None:
        """What runs outside the sandbox to make it, and so must be out of an agent's reach."""

    @property
    def remaps(self) -> bool:
        """Whether it can show one file or folder in another's place: overlays and layers."""

    async def trial(
        self, shell: list[str], at: Locations, env: Mapping[str, str]
    ) -> dict[str, bool]:
        """Each guarantee, and whether it held. `shell` is bash up to its script argument."""

    def spawn(
        self, command: Invocation, confinement: Confinement
    ) -> AbstractAsyncContextManager[ProcessTree]:
        """Leaving the context ends the command and all that it started, as our own death does."""


@dataclass(frozen=True, slots=True)
class NoSandbox:
    problem: str
    description: str
    program: Path | None = None
    remaps: bool = False

    async def trial(
        self, shell: list[str], at: Locations, env: Mapping[str, str]
    ) -> dict[str, bool]:
        raise SandboxError(self.problem)

    def spawn(
        self, command: Invocation, confinement: Confinement
    ) -> AbstractAsyncContextManager[ProcessTree]:
        raise SandboxError(self.problem)
