"""Skills are listed by their descriptions, and loaded when the model wants one."""

import asyncio
import os
from itertools import islice
from pathlib import Path

from agentls.config.configuration import Configuration
from agentls.config.disk import BadFile, read_text
from agentls.config.formats.document import suggest
from agentls.config.skills import Skill, skill_key
from agentls.policy.access import Access
from agentls.tools.base import Args, ToolContext, ToolError, ToolResult, TypedTool
from agentls.workspace.disk.paths import FileError, printable, resolve, root_of
from agentls.workspace.disk.secrets import Secrets

MAX_LISTED_FILES = 50


def skill_listing(config: Configuration) -> str:
    """For the system prompt; empty if there are no skills."""
    skills = (skill for skill in config.skills.values() if skill.for_model)
    lines = sorted(f"- {skill.name}: {skill.description}" for skill in skills)
    heading = "Skills. When one fits the task, call load_skill first:"
    return "\n".join([heading, *lines]) if lines else ""


class LoadSkillArgs(Args):
    name: str
    file: str | None = None


class LoadSkill(TypedTool[LoadSkillArgs]):
    name = "load_skill"
    description = "Load a skill's instructions, or with `file` one of its other files."
    kind = "read"
    args = LoadSkillArgs

    async def access(self, args: LoadSkillArgs, context: ToolContext) -> Access:
        skill = _find(args.name, context.config)
        path = _file(skill, args.file, context.config) if args.file else None
        if not path and not skill.for_model:
            raise ToolError(f"Only the user can start this skill, with /{skill.name}.")
        # In the workspace a skill's files are files like any other, and rules on paths apply.
        reads = (path,) if path and root_of(path, context.files.roots) else ()
        return Access(self.name, self.kind, f"Load the skill {skill.name}", reads=reads)

    async def run(self, args: LoadSkillArgs, context: ToolContext) -> ToolResult:
        skill = _find(args.name, context.config)
        if args.file:
            try:
                path = _file(skill, args.file, context.config)
                return ToolResult(await asyncio.to_thread(read_text, path))
            except BadFile as error:
                raise ToolError(f"{args.file}: {error.message}") from None
        others = await asyncio.to_thread(_other_files, skill, context.config)
        note = f"\n\nIts other files, in {skill.folder}: {', '.join(others)}" if others else ""
        return ToolResult(skill.body + printable(note))


def _find(name: str, config: Configuration) -> Skill:
    if skill := config.skills.get(skill_key(name)):
        return skill
    names = [skill.name for skill in config.skills.values()]
    hint = suggest(name, names) or f" The skills are: {', '.join(names)}."
    raise ToolError(f"No skill is named `{name[:100]}`.{hint}")


def _file(skill: Skill, name: str, config: Configuration) -> Path:
    try:
        path = resolve(name, [skill.folder], follow=True, unconfined=False)
    except FileError:
        raise ToolError(f"{name[:200]} is not in the folder of the skill {skill.name}.") from None
    if Secrets.of(config.settings.secrets).match(str(path.relative_to(skill.folder)), path):
        raise ToolError(f"{name} is a secret file.")
    return path


def _other_files(skill: Skill, config: Configuration) -> list[str]:
    secrets = Secrets.of(config.settings.secrets)
    found: list[str] = []
    for folder, folders, names in islice(os.walk(skill.folder), MAX_LISTED_FILES):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        for name in sorted(names)[:MAX_LISTED_FILES]:
            relative = os.path.relpath(os.path.join(folder, name), skill.folder)
            if relative.lower() != "skill.md" and name[0] != "." and not secrets.match(relative):
                found.append(relative)
    return found[:MAX_LISTED_FILES]
