"""Everything that the configuration files say about one workspace."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import unquote

from agentls.config.fields import profile_name, snake
from agentls.config.foreign.survey import Survey
from agentls.config.formats.document import Document, printable, suggest
from agentls.config.layer import Layer, Source, parse_profile
from agentls.config.locations import Locations
from agentls.config.profile import McpServer, Profile, Rule
from agentls.config.resolver import Resolved, Resolver
from agentls.config.scripts import digest
from agentls.config.settings import Settings
from agentls.config.skills import Skill
from agentls.config.tool_check import UnknownTool, mcp_restrictions, names_any
from agentls_protocol.configuration import ConfigProblem, TrustStatus
from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Json, Preset

NO_POLICY = "Set `policy` to read_only or workspace_only, or extend a profile that has one."


@dataclass(frozen=True, eq=False)
class Configuration:
    locations: Locations
    workspace: Path
    settings: Settings
    """The user's, merged with what a trusted project may set. For rules, see the next two."""
    user_rules: Sequence[Rule]
    project_rules: Sequence[Rule]
    profiles: Mapping[str, Profile]
    """The usable ones, with `extends` followed."""
    sources: Mapping[str, Source]
    problems: Sequence[ConfigProblem]
    trust: TrustStatus
    scripts: frozenset[Path]
    """Real paths in the workspace that decide what runs outside the sandbox."""
    folders: Sequence[Path]
    """Where configuration files live. Some may not exist."""
    skills: Mapping[str, Skill]
    """By their names in lower case."""
    foreign: Survey
    """The commands, and what other tools' files add."""
    trusted_scripts: Mapping[Path, str]
    """The digest that each of a trusted project's scripts had."""
    resolved: Mapping[str, Resolved]
    untrusted_profiles: Collection[str]
    tool_names: Collection[str]
    settings_error: str
    """Why a `config.yaml` that counts cannot be used; empty if all can."""
    settings_unknown: Sequence[UnknownTool]
    written: Sequence[tuple[Document, Profile | Settings]]
    """Each file with what it says by itself."""
    doubted: Sequence[ConfigProblem]
    """The problems of restrictions that may not mean what their author did."""

    def profile(
        self, ref: str | Json, extra_tools: Collection[str] = (), policy: Preset | None = None
    ) -> Profile:
        """By name, or from an object. `extra_tools` are a client's; `policy` replaces its own."""
        if self.settings_error:
            raise AgentlsError("bad_config", self.settings_error)
        resolved = self._named(ref) if isinstance(ref, str) else self._inline(ref)
        document = resolved.file.document
        if resolved.profile is None:
            raise AgentlsError("bad_config", document.explain(document.errors))
        if unknown := [
            tool.document.explain([tool.problem])
            for tool in (*self.settings_unknown, *resolved.unknown)
            if not names_any(tool.pattern, extra_tools)
        ]:
            raise AgentlsError("bad_config", "\n".join(unknown))
        if policy:
            return resolved.profile.model_copy(update={"policy": policy})
        if not resolved.has_policy:
            where = document.path or "The profile"
            raise AgentlsError("no_policy", f"{where} has no policy. {NO_POLICY}")
        return resolved.profile

    def caveats(self) -> list[str]:
        """What the user wrote and may rely on, but is not in force although agents can run."""
        return [*self._own_caveats(), *self.foreign.caveats]

    def _own_caveats(self) -> list[str]:
        if self.trust.state in ("untrusted", "changed"):
            why = "is not trusted" if self.trust.state == "untrusted" else "needs trust again"
            return [f"The project's configuration is not in force: it {why}. Run `agentls trust`."]
        return [
            f"{unquote(problem.uri).removeprefix('file://')}:{problem.line}: {problem.message}"
            for problem in self.problems
            if problem in self.doubted
            or (problem.severity == "error" and problem.uri.lower().endswith("mcp.json"))
        ]

    def unmatched_tools(
        self, profile: Profile, name: str, server: McpServer, tools: Collection[str]
    ) -> list[str]:
        """A warning for each restriction that names none of the tools that a server has."""
        where = {
            pattern: f"{document.path}:{document.problem(at, '').line}: "
            for document, owner in self.written
            for at, pattern in mcp_restrictions(owner, name)
        }
        wanted = [p for owner in (self.settings, profile) for _, p in mcp_restrictions(owner, name)]
        wanted += [f"{name}/{glob}" for glob in server.exclude]
        known = [f"{name}/{tool}" for tool in tools]
        return [
            f"{where.get(pattern, '')}`{pattern}` restricts nothing: the MCP server has no such "
            f"tool.{suggest(pattern, known)}"
            for pattern in dict.fromkeys(wanted)
            if not names_any(pattern, known)
        ]

    def changed_script(self, scripts: Collection[Path]) -> Path | None:
        """One of these that is no longer as the user trusted it. Reads the files."""
        trusted = self.trusted_scripts
        return next((p for p in scripts if p in trusted and digest(p) != trusted[p]), None)

    def _named(self, given: str) -> Resolved:
        name = profile_name(given)
        self._require_trust(name)
        if name not in self.resolved:
            known = f" The profiles are: {', '.join(sorted(self.profiles))}."
            message = f"No profile is named `{given[:200]}`.{suggest(name, self.resolved) or known}"
            raise AgentlsError("unknown_profile", printable(message))
        return self.resolved[name]

    def _inline(self, data: Json) -> Resolved:
        for key, value in data.items():
            if snake(key) == "extends" and isinstance(value, str):
                self._named(value)
        resolver = Resolver(
            Layer("user"), self.resolved, self.tool_names, self.settings.mcp_servers
        )
        return resolver.resolve(parse_profile(Document(None, data), "user"))

    def _require_trust(self, name: str) -> None:
        if name in self.untrusted_profiles:
            changed = self.trust.state == "changed"
            why = "now ask for more than you trusted" if changed else "are not trusted"
            message = f"The profile `{name}` comes from {self.workspace}, whose files {why}."
            raise AgentlsError("untrusted", printable(f"{message} Run `agentls trust` there."))
