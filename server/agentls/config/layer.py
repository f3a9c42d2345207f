"""The files of one configuration folder: the user's, a project's, or that of `--config`."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from agentls.config.disk import BadFile, Disk
from agentls.config.fields import profile_name, snake
from agentls.config.formats.document import Document, Location, suggest
from agentls.config.formats.mcp_json import read_servers
from agentls.config.profile import McpServer, Profile, Rule
from agentls.config.restrictions.dead import report_dead
from agentls.config.settings import Settings

Source = Literal["builtin", "user", "project"]

_YAML = (".yaml", ".yml")
_USER_ONLY = ("models", "profile", "mode", "sandbox", "daemon", "otel_endpoint")
_ENDPOINT_OR_FILE = re.compile(r"://|^local:|^(\w+:)?[/\\~.]|\.gguf$", re.IGNORECASE)


@dataclass
class ProfileFile:
    """One profile as written, before `extends` is followed."""

    document: Document
    profile: Profile | None
    """None if it is broken."""
    has_policy: bool = True
    """If not, `profile.policy` is only a placeholder."""


@dataclass
class Layer:
    source: Source
    settings: Settings = field(default_factory=Settings.model_construct)
    settings_document: Document = field(default_factory=lambda: Document(None))
    profiles: dict[str, ProfileFile] = field(default_factory=dict)
    documents: list[Document] = field(default_factory=list)
    """One for each file that was found."""


def read_layer(disk: Disk, folder: Path, source: Source, *more_servers: Path) -> Layer:
    layer = Layer(source)
    try:
        entries = disk.entries(folder)
        agents = [path for path in entries if path.name.lower() == "agents"]
        profile_paths = [path for entry in agents for path in disk.entries(entry)]
    except BadFile as error:
        layer.settings_document = Document(folder)
        layer.settings_document.fail(error)
        layer.documents.append(layer.settings_document)
        return layer
    for name, paths in _yaml_files(entries).items():
        if name == "config":
            layer.settings_document = _read_yaml(disk, paths)
            layer.documents.append(layer.settings_document)
            layer.settings = _parse_settings(layer.settings_document, source)
        elif suggest(name, ["config"]):
            layer.documents.append(stray := Document(paths[0]))
            stray.report((), "This file is not read. Did you mean `config.yaml`?", "warning")
    for name, paths in _yaml_files(profile_paths).items():
        layer.documents.append(document := _read_yaml(disk, paths))
        layer.profiles[name] = parse_profile(document, source, name)
    server_files = [path for path in more_servers if disk.watch(path)]
    server_files += [path for path in entries if path.name.lower() == "mcp.json"]
    servers: dict[str, McpServer] = {}
    for path in server_files:
        layer.documents.append(document := Document(path))
        try:
            servers |= read_servers(document, disk.read(path))
        except BadFile as error:
            document.fail(error)
    servers |= layer.settings.mcp_servers
    layer.settings = layer.settings.model_copy(update={"mcp_servers": servers})
    return layer


def parse_profile(document: Document, source: Source, name: str | None = None) -> ProfileFile:
    if document.errors:
        return ProfileFile(document, None)
    data = {k: v for k, v in document.data.items() if v is not None or snake(k) != "policy"}
    has_policy = "policy" in map(snake, data)
    profile = document.validate(Profile, data if has_policy else data | {"policy": "read_only"})
    if profile is None:
        return ProfileFile(document, None)
    if name is not None:
        if "name" in profile.model_fields_set and profile_name(profile.name) != name:
            document.report(("name",), f"The file's name counts: this is `{name}`.", "warning")
        profile = profile.model_copy(update={"name": name, "rules": _owned(profile.rules, source)})
    report_dead(document, profile)
    if source == "project":
        _check_project_profile(document, profile)
    return ProfileFile(document, None if document.errors else profile, has_policy)


def _yaml_files(paths: list[Path]) -> dict[str, list[Path]]:
    found: dict[str, list[Path]] = {}
    for path in paths:
        if path.suffix.lower() in _YAML:
            found.setdefault(profile_name(path.stem), []).append(path)
    return found


def _read_yaml(disk: Disk, paths: list[Path]) -> Document:
    document = Document(paths[0])
    try:
        if len(paths) > 1:
            raise BadFile(f"{paths[1].name} has the same name. Keep one of the two.")
        document.parse(disk.read(paths[0]))
    except BadFile as error:
        document.fail(error)
    return document


def _parse_settings(document: Document, source: Source) -> Settings:
    settings = document.validate(Settings, document.data)
    if settings:
        report_dead(document, settings)
    if settings and source == "project":
        for key in _USER_ONLY:
            if key in settings.model_fields_set:
                document.report((key,), f"Only the user's own config.yaml may set `{key}`.")
        _check_project_model(document, ("model",), settings.model)
        _check_project_model(document, ("live_model",), settings.live_model)
        _check_project_model(document, ("image_model",), settings.image_model)
    if settings is None or document.errors:
        return Settings.model_construct()
    return settings.model_copy(update={"rules": _owned(settings.rules, source)})


def _owned(rules: list[Rule], source: Source) -> list[Rule]:
    return [rule.model_copy(update={"source": source}) for rule in rules]


def _check_project_profile(document: Document, profile: Profile) -> None:
    if profile.policy == "allow_all":
        document.report(("policy",), "Only the user may choose allow_all, never a project's file.")
    if "extra_headers" in profile.model_settings:
        at = ("model_settings", "extra_headers")
        document.report(at, "Headers carry keys, so a project's file may not set them.")
    _check_project_model(document, ("model",), profile.model)
    _check_project_model(document, ("image_model",), profile.image_model)
    _check_project_model(document, ("live_model",), profile.live_model)
    _check_project_model(document, ("fallback_model",), profile.fallback_model)
    _check_project_model(document, ("compaction", "model"), profile.compaction.model)


def _check_project_model(document: Document, at: Location, model: str | None) -> None:
    if model and _ENDPOINT_OR_FILE.search(model):
        document.report(at, "A project's model may name no endpoint and no file.")
