"""The patch format that GPT models are trained on: reading it, and applying it to a text."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal, cast

from agentls.workspace.disk.paths import FileError
from agentls.workspace.text.replace import nearest

Action = Literal["Add", "Update", "Delete"]

MAX_QUOTED_CHARS = 200
BEGIN, END = "*** Begin Patch", "*** End Patch"
_HEADER = re.compile(r"\*\*\* (Add|Update|Delete) File:\s*(\S.*)")
_MOVE = re.compile(r"\*\*\* Move to:\s*(\S.*)")
_LINE_NUMBERS = re.compile(r"-\d+(?:,\d+)? \+\d+(?:,\d+)? @@.*")
_WRAPPER = re.compile(r"```\w*|(?:apply_patch\s*)?<<\s*['\"]?EOF['\"]?|EOF|")
_PUNCTUATION = str.maketrans("‐‑‒–—―−‘’‚‛“”„‟", "-------''''\"\"\"\"")
_LIKENESSES: tuple[Callable[[str], str], ...] = (
    str,
    str.rstrip,
    str.strip,
    lambda line: unicodedata.normalize("NFKC", line.strip()).translate(_PUNCTUATION),
)


@dataclass(slots=True)
class Chunk:
    anchors: list[str] = field(default_factory=list)
    """Lines that stand above the change, such as its class and its function."""
    rows: list[tuple[str, str]] = field(default_factory=list)
    """Each line with its sign: a space, `-` or `+`."""
    at_end: bool = False

    def side(self, sign: str) -> list[str]:
        return [line for own, line in self.rows if own in (" ", sign)]

    def mapped(self, change: Callable[[str], str]) -> "Chunk":
        rows = [(sign, change(line)) for sign, line in self.rows]
        return Chunk([*map(change, self.anchors)], rows, self.at_end)


@dataclass(slots=True)
class Section:
    """What a patch does to one file."""

    action: Action
    path: str
    move_to: str | None = None
    chunks: list[Chunk] = field(default_factory=list)

    @property
    def content(self) -> str:
        """Of an added file. An empty line without its `+` counts, unless it comes last."""
        rows = [row for chunk in self.chunks for row in chunk.rows]
        while rows and rows[-1][0] != "+":
            rows.pop()
        return "".join(f"{line}\n" for _, line in rows)


def parse(patch: str) -> list[Section]:
    lines = patch.replace("\r\n", "\n").split("\n")
    marks = [index for index, line in enumerate(lines) if not _WRAPPER.fullmatch(line.strip())]
    if not marks or lines[marks[0]].strip() != BEGIN or lines[marks[-1]].strip() != END:
        raise FileError(f"A patch starts with the line `{BEGIN}` and ends with `{END}`.")
    sections: list[Section] = []
    for number in range(marks[0] + 1, marks[-1]):
        if problem := _take(lines[number], sections):
            quoted = lines[number][:MAX_QUOTED_CHARS]
            raise FileError(f"Line {number + 1} of the patch, `{quoted}`, is wrong: {problem}.")
    if not sections:
        raise FileError("The patch names no file.")
    for section in sections:
        section.chunks = [chunk for chunk in section.chunks if chunk.rows]
        if section.action == "Update" and not (section.chunks or section.move_to):
            raise FileError(f"The patch has no lines for {section.path}.")
    return sections


def _take(line: str, sections: list[Section]) -> str | None:
    """Adds the line to the sections, or says what is wrong with it."""
    section = sections[-1] if sections else None
    updating = section is not None and section.action == "Update"
    # In an update, an indented marker is a line of the file.
    marker = line.rstrip() if updating else line.strip()
    if header := _HEADER.fullmatch(marker):
        sections.append(Section(cast(Action, header[1]), header[2]))
    elif section and updating:
        return _take_update(line, section)
    elif section and section.action == "Add" and line.startswith("+"):
        section.chunks = section.chunks or [Chunk()]
        section.chunks[0].rows.append(("+", line[1:]))
    elif marker:
        added = "`+` and a line of the new file, or " * bool(section and section.action == "Add")
        return f"expected {added}`*** Add File: `, `*** Update File: ` or `*** Delete File: `"
    elif section and section.chunks:
        section.chunks[0].rows.append((" ", ""))
    return None


def _take_update(line: str, section: Section) -> str | None:
    chunks = section.chunks
    if not chunks and (move := _MOVE.fullmatch(line.rstrip())):
        section.move_to = move[1]
    elif line.startswith("@@"):
        if not chunks or chunks[-1].rows:
            chunks.append(Chunk())
        if line[2:].strip() and not _LINE_NUMBERS.fullmatch(line[2:].strip()):
            chunks[-1].anchors.append(line[2:].removeprefix(" "))
    elif chunks and line.rstrip() == "*** End of File":
        chunks[-1].at_end = True
    elif line[:1] not in ("", " ", "-", "+"):
        return "each line of an update starts with a space, `-`, `+` or `@@`"
    elif line or (chunks and not chunks[-1].at_end):
        if not chunks or chunks[-1].at_end:
            chunks.append(Chunk())
        chunks[-1].rows.append((line[:1] or " ", line[1:]))
    return None


def apply(text: str, chunks: Sequence[Chunk]) -> str:
    """Each chunk lands at its first match below the one before."""
    lines = text.removesuffix("\n").split("\n") if text else []
    result: list[str] = []
    appended: list[str] = []
    done = 0
    for number, chunk in enumerate(chunks, 1):
        if not chunk.side("-") and (chunk.at_end or not chunk.anchors):
            appended += chunk.side("+")
            continue
        start, rows = _place(lines, chunk, done, number)
        result += lines[done:start]
        done = start
        for sign, line in rows:
            # Context stays as the file has it, however loosely it matched.
            if sign != "-":
                result.append(line if sign == "+" else lines[done])
            done += sign != "+"
    return "".join(f"{line}\n" for line in (*result, *lines[done:], *appended))


def _place(
    lines: list[str], chunk: Chunk, top: int, number: int
) -> tuple[int, list[tuple[str, str]]]:
    below = top
    for anchor in chunk.anchors:
        if (found := _find(lines, [anchor], below)) is None:
            raise _misfit(f"the `@@` line of change {number}", lines, [anchor])
        below = found + 1
    rows = list(chunk.rows)
    while True:
        old = [line for sign, line in rows if sign != "+"]
        if not old and not chunk.anchors:
            return len(lines), rows
        first = max(below, len(lines) - len(old)) if chunk.at_end else below
        if (found := _find(lines, old, first)) is not None:
            return found, rows
        # Models often repeat the `@@` line as the first line of context.
        if below > top and _find(lines[: below - 1 + len(old)], old, below - 1) is not None:
            return below - 1, rows
        # A blank last line may only part this change from the next, or stand for the file's end.
        if rows[-1] != (" ", ""):
            raise _misfit(f"the old text of change {number}", lines, chunk.side("-"))
        rows.pop()


def _find(lines: list[str], wanted: list[str], start: int) -> int | None:
    if not wanted:
        return start
    for form in _LIKENESSES:
        text = "\n".join(["", *map(form, lines[start:]), ""])
        if (at := text.find("\n".join(["", *map(form, wanted), ""]))) >= 0:
            return start + text.count("\n", 0, at)
    return None


def _misfit(what: str, lines: list[str], wanted: list[str]) -> FileError:
    if _find(lines, wanted, 0) is not None:
        return FileError(f"{what} is not where the patch puts it. Keep to the file's order.")
    return FileError(f"{what} is not in the file. {nearest(lines, wanted)}")
