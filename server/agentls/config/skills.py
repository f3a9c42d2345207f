"""Finds skills: folders with a `SKILL.md` that starts with a name and a description."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from agentls.config.disk import BadFile, Disk
from agentls.config.fields import profile_name, snake
from agentls.config.formats.document import Document
from agentls.config.formats.front_matter import Fields, as_flag, as_line

MAX_SKILLS = 200
MAX_DESCRIPTION_CHARS = 1024
MAX_FOLDER_DEPTH = 2
"""A folder of skills may sort them into one level of groups."""

_FRONT_MATTER = re.compile(r"(\s*)---[ \t]*(\n.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True, slots=True)
class Skill:
    name: str
    description: str
    folder: Path
    """A real path."""
    file: Path
    body: str
    hint: str = ""
    """What to type after it, as a command."""
    for_people: bool = True
    for_model: bool = True


def skill_key(name: str) -> str:
    return profile_name(name)


def find_skills(disk: Disk, folders: Iterable[Path]) -> tuple[dict[str, Skill], list[Document]]:
    """Of two skills with one name, that of the earlier folder counts."""
    skills: dict[str, Skill] = {}
    documents: list[Document] = []
    seen: set[str] = set()
    for path in (path for folder in folders for path in _skill_files(disk, folder, documents)):
        if (real := os.path.realpath(path)) in seen:
            continue
        seen.add(real)
        documents.append(document := Document(path))
        try:
            if len(seen) > MAX_SKILLS:
                raise BadFile(f"Only the first {MAX_SKILLS} skills are loaded.")
            skill = _read_skill(document, path, disk.read(path))
        except BadFile as error:
            document.fail(error)
            if len(seen) > MAX_SKILLS:
                break
            continue
        if (first := skills.setdefault(skill_key(skill.name), skill)) is not skill:
            document.report(("name",), f"Hidden by the skill in {first.folder}.", "warning")
    return skills, documents


def _skill_files(
    disk: Disk, folder: Path, documents: list[Document], depth: int = 0
) -> Iterator[Path]:
    try:
        entries = disk.entries(folder)
    except BadFile as error:
        documents.append(document := Document(folder))
        document.fail(error)
        return
    if own := [path for path in entries if path.name.lower() == "skill.md"]:
        yield own[0]
    elif depth < MAX_FOLDER_DEPTH:
        for entry in filter(os.path.isdir, entries):
            yield from _skill_files(disk, entry, documents, depth + 1)


def _read_skill(document: Document, path: Path, text: str) -> Skill:
    if not (match := _FRONT_MATTER.match(text)):
        raise BadFile("A skill starts with `name` and `description` between two `---` lines.")
    document.parse("\n" * match[1].count("\n") + match[2])
    fields = {snake(key): value for key, value in document.data.items()}
    return make_skill(document, path, fields, text[match.end() :].strip())


def make_skill(document: Document, path: Path, fields: Fields, body: str) -> Skill:
    name, description = fields.get("name") or path.parent.name, fields.get("description")
    if not isinstance(description, str) or not description.strip():
        raise BadFile("A skill needs a `description` in text, which says when to use it.")
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w .:-]{0,63}", name.strip()):
        message = "A skill's `name` has up to 64 letters, digits and hyphens."
        raise BadFile(message, document.lines.get(("name",), 1))
    description = " ".join(description.split())
    if len(description) > MAX_DESCRIPTION_CHARS:
        message = f"The model sees only the first {MAX_DESCRIPTION_CHARS} characters."
        document.report(("description",), message, "warning")
    folder, file = Path(os.path.realpath(path.parent)), Path(os.path.realpath(path))
    return Skill(
        name.strip(),
        description[:MAX_DESCRIPTION_CHARS],
        folder,
        file,
        body,
        hint=as_line(fields.get("argument_hint")),
        for_people=as_flag(fields.get("user_invocable"), default=True),
        for_model=not as_flag(fields.get("disable_model_invocation")),
    )
