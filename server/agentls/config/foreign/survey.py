"""Reads the commands, skills, sub-agents and settings of the table, for one workspace.

Guides and rules depend on what an agent touches and may read, so a turn reads those.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

from agentls.config.disk import BadFile, Disk
from agentls.config.fields import profile_name
from agentls.config.foreign.files import File, find_files, read_fields, read_file
from agentls.config.foreign.permissions import translate
from agentls.config.foreign.settings import read_settings
from agentls.config.foreign.subagents import Subagent, read_subagent
from agentls.config.foreign.table import OWN, PLACES, Place
from agentls.config.foreign.templates import Template, note_differences, read_template
from agentls.config.formats.document import Document
from agentls.config.formats.front_matter import Fields
from agentls.config.profile import McpServer, Rule
from agentls.config.skills import MAX_SKILLS, Skill, make_skill, skill_key

MAX_SUBAGENTS = 100

_OWN_COMMANDS = [Place(OWN, "command", ".agentls/commands/*.md", "commands/*.md")]
_PLACES = [place for place in PLACES if place.kind not in ("guide", "rule")]


@dataclass
class Survey:
    files: list[File] = field(default_factory=list)
    commands: dict[str, Template] = field(default_factory=dict)
    """By their names in lower case, as are the next two."""
    skills: dict[str, Skill] = field(default_factory=dict)
    subagents: dict[str, Subagent] = field(default_factory=dict)
    servers: dict[str, tuple[File, McpServer]] = field(default_factory=dict)
    """The project's, which start only once it is trusted."""
    denies: list[Rule] = field(default_factory=list)
    """They only restrict, so they need no trust."""
    caveats: list[str] = field(default_factory=list)
    """The restrictions that are not in force."""

    def add_skills(self, disk: Disk, workspace: Path, own: Mapping[str, Skill]) -> dict[str, Skill]:
        """Those whose names are free."""
        for file in self.files:
            if file.place.kind == "skill" and not file.is_flawed:
                with file.reading():
                    self._add_skill(file, *read_fields(disk, file, workspace, ""), own)
        return self.skills

    def _add_skill(self, file: File, fields: Fields, body: str, own: Mapping[str, Skill]) -> None:
        fields["description"] = fields.get("description") or body.partition("\n")[0].strip("# ")
        skill = make_skill(Document(file.path), file.path, fields, body)
        if first := own.get(key := skill_key(skill.name)) or self.skills.get(key):
            file.notes.append(f"{first.file} has the same name.")
            return
        if len(self.skills) + len(own) >= MAX_SKILLS:
            raise BadFile(f"Only the first {MAX_SKILLS} skills are loaded.")
        note_differences(file, fields, body)
        self.skills[key], file.use = skill, f"the skill {skill.name}"

    def settle_servers(self, *, trusted: bool) -> None:
        for name, (file, _) in self.servers.items():
            if trusted:
                file.use = ", ".join(filter(None, (file.use, f"the MCP server {name}")))
            else:
                file.flaw(f"The server {name} waits for `agentls trust`.")


@dataclass
class Surveyor:
    _disk: Disk
    _workspace: Path
    _own_profiles: Collection[str]
    _own_servers: Collection[str]
    _found: Survey = field(default_factory=Survey)

    def survey(self, own_folders: list[Path], home: Path, *, with_project: bool) -> Survey:
        """Of two things with one name, ours counts before theirs, and a project's first."""
        disk, workspace = self._disk, self._workspace
        files = [*find_files(disk, _OWN_COMMANDS if with_project else (), workspace, False)]
        files += [
            file for one in own_folders for file in find_files(disk, _OWN_COMMANDS, one, True)
        ]
        if with_project and workspace != home.resolve():
            files += find_files(disk, _PLACES, workspace, False)
        self._found.files = [*files, *find_files(disk, _PLACES, home, True)]
        readers = {
            "command": self._command,
            "sub-agent": self._subagent,
            "settings": self._settings,
            "restriction": self._restriction,
        }
        for file in self._found.files:
            if file.place.kind in readers and not file.is_flawed:
                with file.reading():
                    readers[file.place.kind](file)
        return self._found

    def _command(self, file: File) -> None:
        if first := self._found.commands.get(key := profile_name(file.name)):
            file.notes.append(f"{first.file.path} has the same name.")
            return
        fields, body = read_fields(self._disk, file, self._workspace, "prompt")
        self._found.commands[key] = read_template(file, fields, body)
        file.use = f"/{file.name}"

    def _subagent(self, file: File) -> None:
        subagents = self._found.subagents
        if len(subagents) >= MAX_SUBAGENTS:
            raise BadFile(f"Only the first {MAX_SUBAGENTS} sub-agents are loaded.")
        fields, body = read_fields(self._disk, file, self._workspace, "developer_instructions")
        subagent = read_subagent(file, fields, body)
        if (name := subagent.profile.name) in self._own_profiles:
            file.flaw(f"A profile is named {name} too. Rename one of them.")
        elif name in subagents:
            file.notes = [f"{subagents[name].file.path} has the same name."]
        else:
            subagents[name], file.use = subagent, f"the sub-agent {name}"

    def _settings(self, file: File) -> None:
        try:
            settings = read_settings(file, read_file(self._disk, file, self._workspace))
        except BadFile as error:
            self._caveat(file, f"Whatever it denies is not in force. {error.message}")
            return
        denied = translate("deny", settings.permissions["deny"], file)
        self._found.denies += denied.rules
        if denied.rules:
            file.use = f"{len(denied.rules)} deny rule{'s' * (len(denied.rules) > 1)}"
        if any(rule.path for rule in denied.rules):
            file.notes.append("Its paths are denied to sandboxed commands too.")
        if denied.lost:
            self._caveat(file, f"No rule here can deny all of: {', '.join(denied.lost)}.")
        if settings.unheeded:
            file.flaw(f"Not in force here: {', '.join(settings.unheeded)}.")
        unused = [action for action in ("ask", "allow") if settings.permissions[action]]
        if file.is_users and (unused or settings.servers):
            file.notes.append("`agentls import` copies its servers and its other permissions.")
        elif unused:
            note = file.flaw if "ask" in unused else file.notes.append
            note(f"Its {' and '.join(unused)} entries have no effect here.")
        for name, server in () if file.is_users else settings.servers.items():
            if name in self._own_servers or name in self._found.servers:
                file.notes.append(f"Another file has the server {name} too, and counts.")
            else:
                self._found.servers[name] = file, server
        if not (file.use or file.notes or settings.servers):
            file.notes.append("It has no servers and no permissions.")

    def _restriction(self, file: File) -> None:
        file.flaw("It restricts nothing here. Use `secrets` or `deny` rules in config.yaml.")

    def _caveat(self, file: File, note: str) -> None:
        file.flaw(note)
        self._found.caveats.append(f"{file.path}: {note}")
