"""Puts the user's files and a project's together, as far as the project is trusted."""

import os
from collections.abc import Collection, Iterable
from dataclasses import replace
from pathlib import Path

from agentls.config.builtin import builtin_profiles
from agentls.config.configuration import NO_POLICY, Configuration
from agentls.config.disk import Disk
from agentls.config.foreign.survey import Survey, Surveyor
from agentls.config.formats.document import Document, suggest
from agentls.config.layer import Layer, ProfileFile, Source, read_layer
from agentls.config.locations import Locations, expand_home
from agentls.config.merge import overlay, under_user, with_project
from agentls.config.profile import GATES, Profile
from agentls.config.resolver import Resolved, Resolver
from agentls.config.restrictions.dead import doubts
from agentls.config.restrictions.readings import secret_readings
from agentls.config.scripts import digest, find_scripts
from agentls.config.settings import Settings
from agentls.config.skills import find_skills
from agentls.config.tool_check import UnknownTool, unknown_tools
from agentls.config.trust import TrustRecord
from agentls.config.wishes import Wish, collect_wishes, hook_wish, script_wish
from agentls_protocol.configuration import ConfigProblem, TrustStatus

SKILLS_FOLDER = Path(".agents/skills")


class Assembly:
    """One reading of all the files."""

    def __init__(
        self, locations: Locations, tools: Collection[str], workspace: Path, chosen: Path | None
    ) -> None:
        self.disk = Disk()
        self.wishes: list[Wish] | None = None
        self._locations, self._tools, self._workspace = locations, tools, workspace
        self._chosen = chosen
        self._folders = [locations.config]
        self._user_layers = [self._read_user(locations.config)]
        self._project = Layer("project")
        # The user may point AGENTLS_HOME at a folder named .agentls; it is then theirs.
        own = _real(workspace / ".agentls")
        if chosen and chosen != own:
            self._folders.append(chosen)
            self._user_layers += [self._read_user(chosen)] if chosen != locations.config else []
        elif own != locations.config:
            self._folders.append(workspace / ".agentls")
            self._project = read_layer(
                self.disk, workspace / ".agentls", "project", workspace / ".mcp.json"
            )
            self._place_skills(self._project, workspace)
        if chosen and not (self.disk.watch(chosen) and chosen.is_dir()):
            self._user_layers.append(missing := Layer("user", settings_document=Document(chosen)))
            missing.settings_document.report((), "--config names no folder.")
            missing.documents.append(missing.settings_document)

    def build(self) -> Configuration:
        user = self._user_layers[0].settings
        for layer in self._user_layers[1:]:
            user = overlay(user, layer.settings)
        resolved, from_project = self._resolve(user)
        every = [*resolved.values(), *from_project.values()]
        wanted = [entry.profile for entry in from_project.values() if entry.profile]
        foreign = self._survey(user, {*resolved, *from_project})
        record = TrustRecord(self._locations.state, self._workspace)
        trust, digests = self._trust(record, wanted, foreign)
        trusted = trust.state in ("trusted", "no_config")

        project = self._project.settings if trusted else self._restrictions(trust.state, record)
        settings = with_project(user, project)
        secrets = secret_readings(settings.secrets, self._workspace, self._locations.home)
        settings = settings.model_copy(update={"secrets": secrets})
        for name, entry in from_project.items():
            resolved.pop(name, None)
            if trusted:
                held = entry.profile and under_user(entry.profile, entry.users_own, user)
                resolved[name] = replace(entry, profile=held)
        profiles = {name: r.profile for name, r in resolved.items() if r.profile and r.usable}
        for name, (file, profile) in foreign.subagents.items():
            source: Source = "user" if file.is_users else "project"
            resolved[name] = Resolved(
                source, ProfileFile(Document(file.path), profile), profile, True
            )

        layers = [*self._user_layers, self._project]
        binding = self._user_layers if trust.state == "untrusted" else layers
        unknown = {id(layer): self._unknown_in_settings(layer, every) for layer in layers}
        skill_folders = [
            self._workspace / SKILLS_FOLDER,
            *map(Path, reversed(settings.skills)),
            self._locations.home / SKILLS_FOLDER,
        ]
        skills, skill_documents = find_skills(self.disk, skill_folders)
        skills |= foreign.add_skills(self.disk, self._workspace, skills)
        documents = [document for layer in layers for document in layer.documents]
        problems = self._profile_problems(every, foreign.subagents)
        problems += [tool.problem for tools in unknown.values() for tool in tools]
        problems += [p for document in (*documents, *skill_documents) for p in document.problems]

        guarded = {*digests, *self._scripts([settings, *profiles.values()])}
        guarded |= {document.path for document in documents if document.path}
        written: list[tuple[Document, Profile | Settings]] = [
            *((layer.settings_document, layer.settings) for layer in layers),
            *((r.file.document, r.file.profile) for r in every if r.file.profile),
        ]
        doubted = [p for file, owner in written for p in doubts(file, owner, self._workspace)]
        problems += doubted
        broken = [layer.settings_document for layer in binding if layer.settings_document.errors]
        return Configuration(
            locations=self._locations,
            workspace=self._workspace,
            settings=settings,
            user_rules=[*user.rules, *(r for r in foreign.denies if r.source == "user")],
            project_rules=[*project.rules, *(r for r in foreign.denies if r.source == "project")],
            profiles=profiles,
            sources={name: resolved[name].source for name in profiles},
            problems=sorted(problems, key=lambda problem: (problem.uri, problem.line)),
            trust=trust,
            scripts=frozenset(p for p in map(_real, guarded) if p.is_relative_to(self._workspace)),
            folders=[*self._folders, *(f / "agents" for f in self._folders), *skill_folders],
            skills=skills,
            foreign=foreign,
            trusted_scripts=self._as_trusted(digests, trust.state, record),
            resolved=resolved,
            untrusted_profiles=() if trusted else frozenset(from_project),
            tool_names=self._tools,
            written=written,
            doubted=doubted,
            settings_error="\n".join(document.explain(document.errors) for document in broken),
            settings_unknown=[tool for layer in binding for tool in unknown[id(layer)]],
        )

    def _survey(self, user: Settings, profiles: Collection[str]) -> Survey:
        servers = {*user.mcp_servers, *self._project.settings.mcp_servers}
        own = [layer for layer in (self._chosen, self._locations.config) if layer]
        with_project = self._workspace / ".agentls" in self._folders or self._chosen is None
        return Surveyor(self.disk, self._workspace, profiles, servers).survey(
            list(dict.fromkeys(own)), self._locations.home, with_project=with_project
        )

    def _trust(
        self, record: TrustRecord, profiles: list[Profile], foreign: Survey
    ) -> tuple[TrustStatus, dict[Path, str]]:
        """Also the digests of the project's scripts. Other tools' servers join it if trusted."""

        def wishes(settings: Settings) -> tuple[list[Wish], dict[Path, str]]:
            digests = {path: digest(path) for path in self._scripts([settings, *profiles])}
            return collect_wishes(settings, profiles, digests, self._workspace), digests

        own = self._project.settings
        servers = {
            name: server for name, (_, server) in foreign.servers.items() if not self._chosen
        }
        whole = own.model_copy(update={"mcp_servers": servers | own.mcp_servers})
        wanted, digests = wishes(whole)
        if (self._project.documents or servers) and not self._chosen:
            self.disk.watch(record.path)
            self.wishes = wanted
        trust = record.status(self.wishes)
        joins = trust.state in ("trusted", "no_config")
        foreign.settle_servers(trusted=joins and not self._chosen)
        if joins:
            self._project.settings = whole
        elif trust.state == "changed" and servers and self._project.documents:
            # A server that was added for another tool waits alone, and the rest stays in force.
            without, own_digests = wishes(own)
            if record.status(without).state == "trusted":
                return trust.model_copy(update={"state": "trusted"}), own_digests
        return trust, digests

    def _read_user(self, folder: Path) -> Layer:
        layer = read_layer(self.disk, folder, "user")
        self._place_skills(layer, folder)
        return layer

    def _place_skills(self, layer: Layer, base: Path) -> None:
        """Make the layer's skill folders absolute."""
        folders = []
        for number, given in enumerate(layer.settings.skills):
            folder = base / expand_home(given, self._locations.home)
            folders.append(str(folder))
            if not self.disk.watch(folder):
                layer.settings_document.report(("skills", number), "No such folder.", "warning")
        layer.settings = layer.settings.model_copy(update={"skills": folders})

    def _resolve(self, user: Settings) -> tuple[dict[str, Resolved], dict[str, Resolved]]:
        """The profiles without the project's, and the project's."""
        resolved = {
            name: Resolved("builtin", ProfileFile(Document(None), profile), profile, True)
            for name, profile in builtin_profiles().items()
        }
        servers = {*user.mcp_servers, *self._project.settings.mcp_servers}
        for layer in self._user_layers:
            resolved = resolved | Resolver(layer, resolved, self._tools, servers).resolve_all()
        return resolved, Resolver(self._project, resolved, self._tools, servers).resolve_all()

    def _restrictions(self, state: str, record: TrustRecord) -> Settings:
        """While a trusted project waits to be trusted again, its own restrictions stay in force."""
        own = self._project.settings
        if state != "changed":
            return Settings.model_construct()
        denies = [rule for rule in own.rules if rule.deny]
        gates = [h for h in own.hooks if h.event in GATES and record.grants(hook_wish(h))]
        return Settings.model_construct(
            rules=denies, secrets=own.secrets, limits=own.limits, hooks=gates
        )

    def _as_trusted(
        self, digests: dict[Path, str], state: str, record: TrustRecord
    ) -> dict[Path, str]:
        """A script that is no longer as it was trusted gets a digest that nothing has."""
        if state != "changed":
            return digests if state == "trusted" else {}
        return {
            path: now
            if now == "missing" or record.grants(script_wish(path, now, self._workspace))
            else ""
            for path, now in digests.items()
        }

    def _scripts(self, owners: Iterable[Profile | Settings]) -> set[Path]:
        scripts: set[Path] = set()
        for owner in owners:
            scripts |= find_scripts(owner.hooks, owner.mcp_servers.values(), self._workspace)
        for path in scripts:
            self.disk.watch(path)
        return scripts

    def _unknown_in_settings(self, layer: Layer, every: list[Resolved]) -> list[UnknownTool]:
        owners = [other.settings for other in (*self._user_layers, self._project)]
        servers = {name for owner in owners for name in owner.mcp_servers}
        servers |= {name for r in every if r.profile for name in r.profile.mcp_servers}
        unknown = unknown_tools(layer.settings_document, layer.settings, self._tools, servers)
        if layer.source == "project":
            return unknown
        # The user's rules hold in all workspaces, and may name a server that only some have.
        for tool in unknown:
            if "/" in tool.pattern:
                warning = tool.problem.model_copy(update={"severity": "warning"})
                layer.settings_document.problems.append(warning)
        return [tool for tool in unknown if "/" not in tool.pattern]

    def _profile_problems(
        self, every: list[Resolved], subagents: Collection[str]
    ) -> list[ConfigProblem]:
        """What shows only once all profiles are known."""
        written = [(entry, entry.file.profile) for entry in every if entry.file.profile]
        names = {name for layer in (*self._user_layers, self._project) for name in layer.profiles}
        names |= {*subagents, *(own.name for _, own in written)}
        bases = {own.extends for _, own in written}
        problems: list[ConfigProblem] = []
        for entry, own in written:
            document = entry.file.document
            problems += [tool.problem for tool in entry.unknown if tool.document is document]
            if entry.profile and not entry.has_policy and own.name not in bases:
                problems.append(document.problem((), f"There is no policy. {NO_POLICY}"))
            team = own.team.profiles if own.team else []
            lists = {"subagents": own.subagents, "transfer": own.transfer, "team": team}
            for key, listed in lists.items():
                for name in [name for name in listed if name not in names]:
                    message = f"No profile is named `{name}`.{suggest(name, names)}"
                    problems.append(document.problem((key,), message, "warning"))
        return problems


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
