"""For `doctor`: each file of instructions, commands or settings, and what became of it."""

from collections.abc import Iterable
from pathlib import Path

from agentls.config.configuration import Configuration
from agentls.config.foreign.files import File
from agentls.config.foreign.table import ONLY_IMPORTED
from agentls.config.formats.document import printable
from agentls_protocol.configuration import Check


def file_checks(config: Configuration, guides: Iterable[File]) -> list[Check]:
    home = config.locations.home
    imported = [
        File(home / place.in_home, place, True, notes=["`agentls import` copies its servers."])
        for place in ONLY_IMPORTED
        if place.in_home and (home / place.in_home).is_file()
    ]
    checks = [_check(file, config) for file in (*guides, *config.foreign.files, *imported)]
    return checks + [
        _ok(f"{_shown(skill.file, config)}: used as the skill {skill.name}.")
        for key, skill in config.skills.items()
        if key not in config.foreign.skills
    ]


def _check(file: File, config: Configuration) -> Check:
    outcome = f"used as {file.use}." if file.use else "not used."
    detail = " ".join([f"{_shown(file.path, config)}:", outcome, *dict.fromkeys(file.notes)])
    return _ok(detail).model_copy(update={"status": "warning" if file.is_flawed else "ok"})


def _ok(detail: str) -> Check:
    return Check(name="file", status="ok", detail=printable(detail[:2000]))


def _shown(path: Path, config: Configuration) -> str:
    for base, start in ((config.workspace, ""), (config.locations.home, "~/")):
        if path.is_relative_to(base):
            return start + path.relative_to(base).as_posix()
    return str(path)
