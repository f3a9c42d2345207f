"""Puts guides together for the model: each text once, with the files that it imports."""

import asyncio
import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from agentls.config.configuration import Configuration
from agentls.config.foreign.files import File
from agentls.config.foreign.references import references
from agentls.config.foreign.table import FOLLOW_IMPORTS
from agentls.config.locations import expand_home
from agentls.policy.policy import Policy
from agentls.turn.guides.finding import Guide, read_guide
from agentls.turn.guides.reach import may_view, withholds
from agentls.workspace.disk.globs import matches
from agentls.workspace.disk.paths import printable, relative, root_of
from agentls.workspace.files import Files

MAX_IMPORT_DEPTH = 5
MAX_IMPORTS = 100
MAX_CHARS = 256 * 1024
"""For all that is sent at one time."""

_PROSE = (".md", ".mdc", ".markdown", ".txt")

Sent = Mapping[str, Sequence[str]]
"""By a file's path: a digest of the text that the model has, and the scope it was told."""


class Found(NamedTuple):
    text: str = ""
    sent: Sent = {}
    warnings: Sequence[str] = ()
    files: Sequence[File] = ()
    """All that were looked at, with what became of each."""


class Gathering:
    def __init__(self, files: Files, config: Configuration, policy: Policy, known: Sent) -> None:
        self._files, self._policy, self._known = files, policy, known
        self._tops, self._home = [config.workspace, *files.roots], config.locations.home
        self._sections: list[str] = []
        self._on_request: list[str] = []
        self._warnings: list[str] = []
        self._sent: dict[str, Sequence[str]] = {}
        self._seen: dict[Path, File] = {}
        self._followed: set[tuple[Path, Path, str]] = set()
        self._room, self._imports_left = MAX_CHARS, MAX_IMPORTS

    def found(self) -> Found:
        heading = "Further instructions. When one fits the task, read its file first:"
        listing = ["\n".join([heading, *self._on_request])] if self._on_request else []
        text = "\n\n".join([*self._sections, *listing])
        return Found(text, self._sent, self._warnings, list(self._seen.values()))

    async def add(
        self, file: File, folder: Path, touched: Sequence[Path] = (), *, later: bool = False
    ) -> None:
        """`folder` is what it is about. With `later`, it waits until the agent works there."""
        if file.path in self._seen:
            return
        self._seen[file.path] = file
        if not (guide := await self._read(file)):
            return
        if guide.always and not later:
            is_nested = not file.is_users and folder not in self._tops
            place = "that folder" if folder == file.path.parent else self._files.show(folder)
            await self._send(file, guide, folder, f", for the files in {place}" * is_nested)
        elif guide.always:
            file.use = "instructions, once the agent touches its folder"
        elif guide.globs:
            named = ", ".join(guide.globs)
            file.use = f"instructions, once the agent touches {named}"
            if any(self._matches(file, guide.globs, folder, path) for path in touched):
                await self._send(file, guide, folder, f", for files that match {named}")
        elif guide.description:
            file.use = "instructions that the model reads when their description fits"
            if not later and self._note_sent(file.path, guide.description, "listed"):
                self._on_request.append(f"- {self._shown(file)}: {guide.description}")
        else:
            file.notes.append("It has no globs and no description, so it counts only if attached.")

    async def _read(self, file: File) -> Guide | None:
        real, hidden = file.real, self._policy.hidden("view_file")
        if file.is_flawed:
            self._warnings.append(f"{self._shown(file)}: {file.notes[0]}")
        elif not file.is_users and hidden and hidden(real):
            file.notes.append("The policy hides it.")
        elif not file.is_users and (not root_of(real, self._tops) or self._files.is_secret(real)):
            self._warn(file, "is not read: it is a secret, or outside the workspace.")
        else:
            guide = await asyncio.to_thread(read_guide, real, file.place)
            if guide.problem:
                self._warn(file, guide.problem)
            elif not guide.text:
                file.notes.append("It is empty.")
            return guide if guide.text else None
        return None

    async def _send(
        self, file: File, guide: Guide, folder: Path, scope: str, depth: int = 0
    ) -> None:
        # A CLAUDE.md and an AGENTS.md are often one text under two titles.
        untitled = re.sub(rf"\A#+ *{re.escape(file.path.name)}\s", "", guide.text)
        digest, where = _digest(untitled), _digest(f"{folder}{scope}") if scope else ""
        others = {**self._known, **self._sent}
        twins = {name: told[1] for name, told in others.items() if told[0] == digest}
        shown = self._shown(file)
        if covering := [name for name, told in twins.items() if told in ("", where)]:
            if printable(str(file.path)) not in covering:
                file.use = ""
                file.notes.append(f"{covering[0]} has the same text.")
        elif len(guide.text) > self._room and not twins:
            self._warn(file, f"is left out: instructions have room for {MAX_CHARS // 1024} KiB.")
            return
        else:
            first = twins and self._files.show(Path(next(iter(twins))))
            text = f"The same as in {first}." if first else guide.text
            self._sections.append(f"Instructions from {shown}{scope}:\n\n{text}")
            self._sent[printable(str(file.path))] = digest, where
            self._room -= len(text)
            file.use = file.use or "instructions"
        if file.place.tool in FOLLOW_IMPORTS:
            self._followed.add((file.real, folder, scope))
            for name in references(guide.text):
                await self._import(file, name, folder, scope, depth + 1)

    async def _import(self, by: File, name: str, folder: Path, scope: str, depth: int) -> None:
        named = expand_home(name, self._home)
        # Cursor's rules name files from the top of the project.
        bases = [by.path.parent, by.real.parent, *([] if by.is_users else [folder])]
        if not (real := _first_file([base / named for base in bases])):
            if name.endswith(_PROSE):
                by.notes.append(f"It imports {name}, which does not exist.")
            return
        if (real, folder, scope) in self._followed:
            return
        self._imports_left -= 1
        if depth > MAX_IMPORT_DEPTH or self._imports_left < 0:
            limits = f"at most {MAX_IMPORTS} files are, up to {MAX_IMPORT_DEPTH} deep"
            self._warn(by, f"names {name}, which is not imported: {limits}.")
        elif printable(str(real)) in self._sent or await self._may_import(by, real):
            file = File(real, by.place, by.is_users and not root_of(real, self._tops))
            earlier = self._seen.get(real)
            self._seen[real] = earlier if earlier and earlier.use else file
            file.use = f"instructions, imported by {self._shown(by)}"
            guide = await asyncio.to_thread(read_guide, real, earlier.place if earlier else None)
            if guide.problem:
                self._warn(file, guide.problem)
            if guide.text:
                await self._send(file, guide, folder, scope, depth)
        else:
            self._warn(by, f"names {name}, which is not imported: the agent may not read it.")

    async def _may_import(self, by: File, real: Path) -> bool:
        if withholds(real, self._files, self._policy):
            return False
        if root_of(real, self._files.roots):
            return await may_view(real, self._policy)
        return real.suffix.lower() in _PROSE and (by.is_users or bool(root_of(real, self._tops)))

    def _matches(self, file: File, globs: Sequence[str], folder: Path, path: Path) -> bool:
        bases = [folder, *self._tops] if file.is_users or path.is_relative_to(folder) else []
        names = filter(None, (relative(path, base) for base in bases))
        try:
            return any(matches(glob, name) for name in names for glob in globs)
        except ValueError as error:
            self._warn(file, f"is not used: {error}.")
            return False

    def _note_sent(self, path: Path, text: str, scope: str) -> bool:
        """False if the model has that already."""
        name, told = printable(str(path)), [_digest(text), scope]
        if is_new := list(self._known.get(name, ())) != told:
            self._sent[name] = told
        return is_new

    def _shown(self, file: File) -> str:
        return f"the user's {file.path.name}" if file.is_users else self._files.show(file.path)

    def _warn(self, file: File, problem: str) -> None:
        file.flaw(f"It {problem}")
        self._warnings.append(f"{self._shown(file)} {problem}")


def _first_file(paths: Sequence[Path]) -> Path | None:
    return next((Path(os.path.realpath(path)) for path in paths if os.path.isfile(path)), None)


def _digest(text: str) -> str:
    return hashlib.sha256(" ".join(text.split()).encode(errors="replace")).hexdigest()[:16]
