"""Finds and reads the table's files, and keeps what became of each."""

import os
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from agentls.config.disk import BadFile, Disk
from agentls.config.foreign.table import Place
from agentls.config.formats.front_matter import Fields, split_front_matter

MAX_DEPTH = 4
MAX_FILES = 500
"""For each place in the table."""


@dataclass
class File:
    path: Path
    place: Place
    is_users: bool
    name: str = ""
    """Its path below the place's folder, with `:` between the names and no ending."""
    use: str = ""
    """What it is used as. Empty if it is not used."""
    notes: list[str] = field(default_factory=list)
    """Why it is not used, or where it works otherwise than in its own tool."""
    is_flawed: bool = False
    """The notes deserve a warning."""

    @property
    def real(self) -> Path:
        return Path(os.path.realpath(self.path))

    def flaw(self, note: str) -> None:
        self.notes.append(note)
        self.is_flawed = True

    def ignore(self, fields: Fields, *keys: str) -> None:
        if given := [key for key in keys if fields.get(key) not in (None, "", [], "inherit")]:
            self.notes.append(f"No effect here: {', '.join(given).replace('_', '-')}.")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One broken file costs only itself."""
        try:
            yield
        except BadFile as error:
            self.flaw(error.message)


def find_files(disk: Disk, places: Iterable[Place], base: Path, is_users: bool) -> Iterator[File]:
    for place in places:
        pattern = place.in_home if is_users else place.in_project
        if not pattern:
            continue
        # One stamp stands for all that a missing folder would hold.
        if not os.path.lexists(top := base / pattern.partition("/")[0]):
            disk.watch(top)
            continue
        folder, star, ending = pattern.partition("/*")
        if not star:
            if disk.watch(base / pattern):
                yield File(base / pattern, place, is_users)
            continue
        try:
            for number, path in enumerate(_below(disk, base / folder, ending, MAX_DEPTH)):
                if number == MAX_FILES:
                    raise BadFile(f"Only the first {MAX_FILES} files are read.")
                name = ":".join(path.relative_to(base / folder).parts)[: -len(ending)]
                yield File(path, place, is_users, name)
        except BadFile as error:
            yield File(base / folder, place, is_users, notes=[error.message], is_flawed=True)


def read_file(disk: Disk, file: File, workspace: Path) -> str:
    """A project's link must not pass off another file, such as a key, as one of these."""
    real = file.real
    if not file.is_users and not (
        real.is_relative_to(workspace) and real.suffix.lower() == file.path.suffix.lower()
    ):
        raise BadFile("It links out of the workspace, or to another kind of file.")
    return disk.read(file.path)


def read_fields(disk: Disk, file: File, workspace: Path, body_key: str) -> tuple[Fields, str]:
    """Markdown with front matter, or TOML whose `body_key` holds the text."""
    text = read_file(disk, file, workspace)
    if file.path.suffix.lower() != ".toml":
        return split_front_matter(text)
    fields = parse_toml(text)
    return fields, str(fields.get(body_key, "")).strip()


def parse_toml(text: str) -> Fields:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise BadFile(f"Invalid TOML: {error}.") from None


def _below(disk: Disk, folder: Path, ending: str, depth: int) -> Iterator[Path]:
    entries = disk.entries(folder)
    if ending == "skill.md" and (own := [path for path in entries if path.name.lower() == ending]):
        yield own[0]  # The rest of its folder is the skill's material.
        return
    for path in entries:
        if os.path.isdir(path):
            yield from _below(disk, path, ending, depth - 1) if depth > 1 else ()
        elif ending != "skill.md" and path.name.lower().endswith(ending):
            yield path
