"""A Jupyter notebook as a text of cells, each under a heading, and back to its JSON."""

import hashlib
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from agentls.workspace.disk.paths import FileError

MAX_OUTPUT_CHARS = 1500
HOW_TO_EDIT = (
    "[A notebook. Edit it as if it held only these headings and sources. To add a cell, write "
    "a line `--- cell new: code ---` (or markdown) and its source; to delete one, remove both.]"
)
_HEADING = re.compile(r"^--- cell (\d{1,9}|new): (code|markdown|raw) ---$", re.MULTILINE)
_SEALED = {code: 0x10FF00 + code for code in range(32, 127)}
_UNSEALED = {sealed: code for code, sealed in _SEALED.items()}
_SEALED_LINE = re.compile("^([\U0010ff20-\U0010ff7e]+)$\n?", re.MULTILINE)

Cell = dict[str, Any]


def sealed(text: str) -> str:
    """Headings in private characters, so that replacing `code` or `1` cannot hit one."""
    return _HEADING.sub(lambda heading: heading[0].translate(_SEALED), text)


def unsealed(text: str) -> str:
    return text.translate(_UNSEALED)


@dataclass(frozen=True)
class Notebook:
    raw: str
    document: dict[str, Any]

    @classmethod
    def of(cls, name: str, raw: str) -> "Notebook | None":
        """None for any other file, and for a damaged notebook, which is then plain text."""
        if not name.lower().endswith(".ipynb"):
            return None
        try:
            notebook = cls(raw, json.loads(raw))
            notebook.shown(str)
            kinds = {cell["cell_type"] for cell in notebook.cells}
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            return None
        return notebook if notebook.cells and kinds <= {"code", "markdown", "raw"} else None

    @property
    def cells(self) -> list[Cell]:
        cells: list[Cell] = self.document["cells"]
        return cells

    def shown(self, clean: Callable[[str], str]) -> str:
        """With the outputs, passed through `clean` and cut short."""
        parts = [HOW_TO_EDIT]
        for number, cell in enumerate(self.cells, 1):
            parts += [_heading(number, cell), _joined(cell["source"])]
            if output := clean("\n".join(map(_output, cell.get("outputs") or ()))).strip("\n"):
                parts += ["--- output ---", _cut(output)]
        return "\n".join(parts)

    @property
    def sources(self) -> str:
        """The text that edits work on, with `sealed` headings."""
        return "".join(
            f"{sealed(_heading(number, cell))}\n{_joined(cell['source'])}\n"
            for number, cell in enumerate(self.cells, 1)
        )

    def with_sources(self, text: str) -> str:
        """The JSON, laid out as before. Outputs and metadata stay with their cells."""
        if text == self.sources:
            return self.raw
        before, *parts = _SEALED_LINE.split(text)
        headings = [_HEADING.fullmatch(unsealed(heading)) for heading in parts[::2]]
        sources = [source.removesuffix("\n") for source in parts[1::2]]
        if before.strip() or None in headings or any(unsealed(one) != one for one in sources):
            raise FileError("each cell needs its heading, on a line of its own.")
        unused = {str(number): cell for number, cell in enumerate(self.cells, 1)}
        cells: list[Cell] = []
        for heading, source in zip(filter(None, headings), sources, strict=True):
            cell = unused.pop(heading[1], None) or self._new_cell(f"{len(cells)} {text}")
            cells.append(_changed(cell, heading[2], source))
        indent = re.match(r"\s*\{\n([ \t]*)", self.raw)
        dumped = json.dumps(
            self.document | {"cells": cells},
            indent=indent[1] if indent else None,
            ensure_ascii=self.raw.isascii() and bool(re.search(r"\\u(?!00[01])", self.raw)),
        )
        return dumped + self.raw[len(self.raw.rstrip()) :]

    def _new_cell(self, seed: str) -> Cell:
        """Its id is not random, since a change that is planned again must be the one approved."""
        cell: Cell = {"metadata": {}, "source": []}
        if any("id" in other for other in self.cells):
            cell["id"] = hashlib.sha256((seed + self.raw).encode(errors="replace")).hexdigest()[:8]
        return cell


def _changed(cell: Cell, kind: str, source: str) -> Cell:
    if source != _joined(cell["source"]):
        lines = re.findall(r"[^\n]*\n|[^\n]+", source)
        cell = cell | {"source": source if isinstance(cell["source"], str) else lines}
    if kind == cell.get("cell_type"):
        return cell
    of_kind = ("outputs", "execution_count", "attachments")
    cell = {key: value for key, value in cell.items() if key not in of_kind} | {"cell_type": kind}
    cell |= {"execution_count": None, "outputs": []} if kind == "code" else {}
    return dict(sorted(cell.items()))


def _heading(number: int, cell: Cell) -> str:
    return f"--- cell {number}: {cell['cell_type']} ---"


def _joined(text: str | list[str]) -> str:
    return "".join(text)


def _output(output: dict[str, Any]) -> str:
    if output.get("output_type") == "error":
        return "\n".join(output.get("traceback") or [f"{output['ename']}: {output['evalue']}"])
    data = output.get("data") or {"text/plain": output.get("text", "")}
    others = [f"[{kind}]" for kind in data if kind != "text/plain"]
    return " ".join([_joined(data.get("text/plain", "")).rstrip("\n"), *others])


def _cut(text: str) -> str:
    if len(text) <= MAX_OUTPUT_CHARS:
        return text
    half = MAX_OUTPUT_CHARS // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half:,} characters cut …]\n{text[-half:]}"
