"""An agent's policy: its own profile under the ceilings of those that it came from."""

import asyncio
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from agentls.config.loader import Configuration
from agentls.config.profile import Profile
from agentls.config.settings import SandboxMode
from agentls.policy import lending, offers
from agentls.policy.access import Access, Remembered, Verdict
from agentls.policy.barred import Barred
from agentls.policy.confine import confine
from agentls.policy.environment import command_environment
from agentls.policy.grants import covers, for_line
from agentls.policy.layer import ALLOW, Layer
from agentls.policy.modes import PLANNING, plan_ceiling
from agentls.policy.network import judge_host, network_of
from agentls.policy.outside import Outside
from agentls.policy.places import Places
from agentls.policy.shell.parse import Analysis, analyse
from agentls.policy.widening import BREADTH, widens
from agentls.sandbox.sandbox import Confinement, Network, Sandbox
from agentls.system.shell import command_shell
from agentls.workspace.commands.command_view import CommandView
from agentls.workspace.files import Files
from agentls_protocol.agents import Feature
from agentls_protocol.events import ToolKind
from agentls_protocol.wire import Mode, Preset

__all__ = ["Policy", "strictest", "widens"]

MAX_REASONS = 4
MAX_PATHS_ON_THE_LOOP = 8


class Policy:
    def __init__(
        self,
        profiles: Sequence[Profile],
        config: Configuration,
        files: Files,
        sandbox: Sandbox,
        sandboxing: SandboxMode,
        mode: Mode = "ask",
        env: Mapping[str, str] | None = None,
    ) -> None:
        """`profiles[0]` is the agent's own. Each of the others must permit a call too."""
        self.sandbox = sandbox
        self.mode = mode
        self.standing_preset: Preset = min((p.policy for p in profiles), key=BREADTH.__getitem__)
        """Whatever the mode."""
        self.preset: Preset = "read_only" if mode == "plan" else self.standing_preset
        self._config = config
        self._sandboxing = sandboxing
        self._draft = files.draft is not None
        self._places = Places(config, files)
        self.external = sandboxing == "external"
        """The user's own container is the boundary, so there is none to leave."""
        self._outside = Outside(profiles, config, self._places, files, env or {})
        self._standing = [Layer(profile, config, self._places, mode) for profile in profiles]
        """They decide what is offered, so that the tools stay the same in every mode."""
        self._layers = list(self._standing)
        if mode == "plan":
            self._layers.append(Layer(plan_ceiling(profiles[0]), config, self._places, mode))
        self._confined = [one.profile for one in self._layers if one.profile.policy != "allow_all"]

    def offers(self, tool: str, kind: ToolKind) -> bool:
        if tool in offers.JOB_TOOLS and not self.offers("run_command", "command"):
            return False
        listed = "run_command" if tool in offers.JOB_TOOLS else tool
        listing = self._standing if kind in offers.POWERS else self._standing[:1]
        return (
            all(offers.lists(layer.profile, listed) for layer in listing)
            and self._refusal(tool, kind) is None
        )

    def features(self, wanted: Sequence[Feature]) -> list[Feature]:
        """The provider features that no ceiling lacks."""
        ceilings = [p for p in self._ceilings() if p.policy != "allow_all"]
        return [feature for feature in wanted if all(feature in p.features for p in ceilings)]

    async def judge(self, access: Access, grants: Sequence[Remembered]) -> Verdict:
        if refusal := self._refusal(access.tool, access.kind):
            return Verdict("deny", refusal)
        if self.mode == "plan" and (access.kind == "edit" or access.writes or access.unsandboxed):
            return Verdict("deny", PLANNING)
        if access.command is not None and access.host:
            of_host = judge_host(self._layers, access.host, access.command, grants)
            return replace(strictest(of_host, grants), sandboxed=True)
        if access.command is not None:
            return await asyncio.to_thread(self._judge_command, access, access.command, grants)
        try:
            many = len(access.writes) > MAX_PATHS_ON_THE_LOOP
            verdicts = (
                await asyncio.to_thread(self._by_rules, access) if many else self._by_rules(access)
            )
            verdicts += self._outside.judge(access, grants)
        except (OSError, ValueError) as error:
            return Verdict("deny", f"The rules cannot be applied: {error}.")
        if self.mode == "plan" and access.kind == "mcp":
            reason = f"This is plan mode, and {access.tool} may change something."
            verdicts.append(Verdict("ask", reason, needs_person=True))
        if access.widens:
            verdicts.append(Verdict("ask", "This widens what the agent may do.", needs_person=True))
        return strictest(verdicts, grants)

    def hidden(self, tool: str) -> Callable[[Path], bool] | None:
        """Which real paths a search or a listing must leave out; None if it may show all."""
        rulings = {ruling for layer in self._layers for ruling in layer.hiding(tool)}
        private = bool(self._confined and self._places.private_in_roots)
        if not rulings and not private:
            return None
        return lambda path: (
            (private and self._places.is_private(path))
            or any(self._places.matches(ruling, path) for ruling in rulings)
        )

    def mounts(self, unsandboxed: bool = False) -> bool:
        """Whether a command runs through the sandbox back end."""
        if self._sandbox_problem() or unsandboxed:
            return False
        ordinary = self.preset == "workspace_only" and self._sandboxing == "auto"
        return ordinary or self.preset == "read_only" or self._draft

    @property
    def network(self) -> Network:
        """What a sandboxed command can reach."""
        return network_of(self._layers)

    def confinement(
        self, view: CommandView, lent: Collection[Path] = (), opened: Collection[Path] = ()
    ) -> Confinement:
        """Blocking: it looks for the files that rules name."""
        return confine(self._layers, self._config, self._places, view, lent, opened)

    def barred(self, view: CommandView) -> Barred:
        """Blocking."""
        hooks = self._places.git_hooks(marker.parent for marker in view.protected)
        rulings = {
            r for each in self._layers for r in (*each.hiding("run_command"), *each.freezing())
        }
        return Barred(self._places, [*hooks, *self._places.configuration], list(rulings))

    def closed_to_commands(self, path: Path) -> bool:
        """By a rule, which no answer lifts."""
        return bool((hidden := self.hidden("run_command")) and hidden(path))

    def environment(
        self, env: Mapping[str, str], unsandboxed: bool = False, allowed: Collection[str] = ()
    ) -> dict[str, str]:
        return command_environment(env, self._confined, self._config.settings, unsandboxed, allowed)

    def _ceilings(self) -> list[Profile]:
        return [layer.profile for layer in self._standing[1:]]

    def _by_rules(self, access: Access) -> list[Verdict]:
        return [
            verdict
            for part in access.parts or (access,)
            for layer in self._standing
            for verdict in layer.judge(part, draft=self._draft)
        ]

    def _refusal(self, tool: str, kind: ToolKind) -> str | None:
        for layer in self._standing:
            if refusal := layer.refusal(tool, kind):
                return refusal
            if kind in offers.POWERS and not offers.lists(layer.profile, tool):
                return f"The profile {layer.profile.name} does not have {tool}."
        if kind == "mcp":
            name = tool.partition("/")[0]
            own = self._layers[0].profile.mcp_servers.get(name)
            for ceiling in self._ceilings():
                if ceiling.policy != "allow_all" and ceiling.mcp_servers.get(name) != own:
                    return f"The profile {ceiling.name} does not have the server {name}."
        if kind == "command" and self._draft and not (self.sandbox.problem or self.sandbox.remaps):
            return "Commands in a draft need a sandbox that can show its files, which needs Linux."
        if kind == "command" and (problem := self._sandbox_problem()):
            if self._draft:
                return f"Commands in a draft need the sandbox, but {problem}."
            if self.standing_preset == "read_only" and self._sandboxing == "auto":
                return f"Commands under read_only need the sandbox, but {problem}."
        return None

    def _sandbox_problem(self) -> str | None:
        program = self.sandbox.program
        if program and self._confined and self._places.is_inside(program):
            return f"{program} lies inside the workspace, where an agent could replace it"
        return self.sandbox.problem

    def _judge_command(self, access: Access, command: str, grants: Sequence[Remembered]) -> Verdict:
        mounts = self.mounts(access.unsandboxed)
        confined = mounts or self._sandboxing == "external"
        # What is harmless in bash need not be in another shell, so no rule allows a part of it.
        is_bash = command_shell().is_bash
        analysis = analyse(command, loosely=confined) if is_bash else Analysis(obstacle=command)
        verdicts = [
            verdict
            for layer in self._standing
            for verdict in layer.judge_command(
                access, command, analysis, enforced=mounts, confined=confined
            )
        ]
        if for_line(access.tool, command) in grants:  # Whatever its parts would be granted as.
            verdicts = [verdict for verdict in verdicts if not verdict.remember]
        if self.mode == "plan" and not mounts:
            problem = self._sandbox_problem()
            return Verdict("deny", f"Commands in plan mode need the sandbox, but {problem}.")
        if access.unsandboxed and (self._draft or self.preset == "read_only"):
            where = "in a draft" if self._draft else "under read_only"
            return Verdict("deny", f"Commands cannot leave the sandbox {where}.")
        if closed := next(filter(self.closed_to_commands, access.secret_files), None):
            return Verdict("deny", f"{self._places.show(closed)} is denied by a rule.")
        if self._confined and not access.unsandboxed:
            verdicts += lending.asks(access, self._config.workspace)
        if self._confined and not confined:
            reason = "This command is not confined: " + (
                f"there is no sandbox, because {problem}."
                if (problem := self._sandbox_problem())
                else "it asks to run outside the sandbox."
            )
            verdicts.insert(0, Verdict("ask", reason, needs_person=True))
        elif self._confined and access.unsandboxed:
            reason = "This command asks to run outside the sandbox, with your whole environment."
            verdicts.insert(0, Verdict("ask", reason, needs_person=True))
        sandboxed = confined and bool(self._confined) and not access.unsandboxed
        return replace(strictest(verdicts, grants), sandboxed=sandboxed)


def strictest(verdicts: Iterable[Verdict], grants: Sequence[Remembered]) -> Verdict:
    asks = []
    for verdict in verdicts:
        if verdict.action == "deny":
            return verdict
        if verdict.action == "ask" and not covers(grants, verdict.remember):
            asks.append(verdict)
    if not asks:
        return ALLOW
    asks.sort(key=lambda ask: not ask.needs_person)
    reasons = list(dict.fromkeys(ask.reason for ask in asks))
    if len(reasons) > MAX_REASONS:
        reasons[MAX_REASONS:] = [f"And {len(reasons) - MAX_REASONS} more."]
    remember = tuple(dict.fromkeys(grant for ask in asks for grant in ask.remember))
    return Verdict(
        "ask",
        " ".join(reasons),
        needs_person=asks[0].needs_person,
        by_mode=all(ask.by_mode for ask in asks),
        remember=remember if all(ask.remember for ask in asks) else (),
    )
