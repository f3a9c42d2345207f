"""The commands that are files, and skills."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from agentls.commands.source import Command, Scope
from agentls.config.disk import BadFile
from agentls.config.foreign.references import references
from agentls.config.foreign.table import OWN
from agentls.config.foreign.templates import Template, fill
from agentls.config.formats.document import printable
from agentls.config.skills import Skill
from agentls.turn.guides.reach import may_attach, withholds
from agentls.turn.step import Setup
from agentls.workspace.disk.paths import FileError
from agentls_protocol.commands import CommandInfo
from agentls_protocol.content import Block, FileBlock, TextBlock
from agentls_protocol.errors import AgentlsError


class FileCommands:
    async def commands(self, scope: Scope) -> Sequence[Command]:
        skills = (skill for skill in scope.config.skills.values() if skill.for_people)
        return [*map(_of_file, scope.config.foreign.commands.values()), *map(_of_skill, skills)]


def _of_file(template: Template) -> Command:
    info = CommandInfo(
        name=printable(template.file.name),
        description=printable(template.description),
        argument_hint=printable(template.hint) or None,
        source="user" if template.file.is_users else "project",
        uri=template.file.path.as_uri(),
    )
    return Command(info, partial(_expand_file, template))


def _of_skill(skill: Skill) -> Command:
    info = CommandInfo(
        name=skill.name.replace(" ", "-"),
        description=printable(skill.description),
        argument_hint=printable(skill.hint) or None,
        source="skill",
        uri=skill.file.as_uri(),
    )
    return Command(info, partial(_expand_skill, skill))


async def _expand_file(template: Template, arguments: str, setup: Setup) -> Sequence[Block]:
    file = template.file
    if not file.is_users:
        _require_readable(file.real, setup)
    text = _filled(template.body, arguments, keep_missing=file.place.tool != OWN)
    return [TextBlock(text=text), *await _mentioned_files(text, arguments, setup)]


async def _expand_skill(skill: Skill, arguments: str, setup: Setup) -> Sequence[Block]:
    _require_readable(skill.file, setup)
    heading = f"Follow the skill {skill.name}. load_skill reads its other files, in {skill.folder}."
    text = _filled(skill.body, arguments, keep_missing=True)
    return [TextBlock(text=f"{printable(heading)}\n\n{text}")]


def _filled(body: str, arguments: str, *, keep_missing: bool) -> str:
    try:
        return fill(body, arguments, keep_missing=keep_missing)
    except BadFile as error:
        raise AgentlsError("too_large", error.message) from None


def _require_readable(real: Path, setup: Setup) -> None:
    if real.is_relative_to(setup.config.workspace) and withholds(real, setup.files, setup.policy):
        raise AgentlsError("denied", f"The policy hides {setup.files.show(real)}.")


async def _mentioned_files(text: str, arguments: str, setup: Setup) -> list[FileBlock]:
    """Any other `@word` stays text, and the model may try its tools on it."""
    blocks = []
    typed = references(arguments)  # Those are the client's to attach.
    for name in (name for name in references(text) if name not in typed):
        try:
            path = setup.files.resolve(name)
            if await may_attach(path, setup.files, setup.policy):
                blocks.append(FileBlock(uri=path.as_uri(), text=await setup.files.read_text(path)))
        except FileError:
            continue
    return blocks
