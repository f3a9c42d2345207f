"""YAML to plain data, with the line of every key and bounds on what a file can cost."""

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from agentls.config.disk import MAX_FILE_BYTES, BadFile
from agentls.config.fields import snake

MAX_DEPTH = 32
MAX_EXPANDED_SIZE = 2 * MAX_FILE_BYTES
MAX_REPAIRS = 50

Location = tuple[str | int, ...]

# Elsewhere scalars stay text and the field's type decides, so `args: [1.10, no]` is kept as typed.
_FREE_FORM = {"model_settings", "output_schema"}
# Under these keys a final comma is part of the value.
_VERBATIM = {"description", "instructions", "prompt", "command", "contains", "args", "env"}
_PROSE = re.compile(
    r"(\s*(?:- +)?(?:description|instructions|prompt|command) *: +)([^\s\"'\[{|>&*!#].*)", re.I
)
_CURLY_QUOTED = re.compile(r"[\u2018-\u201e]([^\u2018-\u201e]*)[\u2018-\u201e]")
_NUMBER = re.compile(r"-?(0|[1-9]\d{0,30})(\.\d+)?([eE][-+]?\d{1,2})?", re.ASCII)
_QUOTE_HINT = "Put a value that starts with *, !, @, ` or % in quotes."


def parse_yaml(text: str) -> tuple[Any, dict[Location, int]]:
    """The data, and the line of each location in it, whose keys are in snake case."""
    rows = text.split("\n")
    repairs = 0
    while True:
        try:
            return _Builder("\n".join(rows)).document()
        except yaml.MarkedYAMLError as error:
            marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
            index = min(marks[0], len(rows) - 1)
            repaired = _repair(rows[index], error.problem or "")
            if repaired == rows[index] or (repairs := repairs + 1) > MAX_REPAIRS:
                # An unclosed quote or bracket is noticed only far below the place to fix.
                if re.search("quoted scalar|flow|simple key", error.context or ""):
                    index = min(marks[-1], index)
                raise BadFile(_explain(error, rows[index]), index + 1) from None
            rows[index] = repaired
        except (yaml.YAMLError, UnicodeError):
            control = re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff]", text)
            line = text.count("\n", 0, control.start() if control else 0) + 1
            raise BadFile("The file holds a control character.", line) from None


def _repair(row: str, problem: str) -> str:
    """Mend the two slips whose meaning is plain: a colon in prose, and a comma at a line's end."""
    if problem.startswith("mapping values are not allowed") and (match := _PROSE.fullmatch(row)):
        return match[1] + json.dumps(match[2].partition(" #")[0].rstrip(), ensure_ascii=False)
    return re.sub(r"""(?<=[\]}"']),(?=\s*$|\s+#)""", "", row)


def _explain(error: yaml.MarkedYAMLError, row: str) -> str:
    message = f"Invalid YAML: {', '.join(filter(None, (error.context, error.problem)))}."
    if re.match(r" *[\t\xa0]", row):
        return f"{message} Indent with plain spaces, not tabs."
    if re.search(r"[:\-\[,]\s*[*!@`%]", row):
        return f"{message} {_QUOTE_HINT}"
    if "mapping values" in message:
        return f"{message} Check the indentation, and put a value that holds `: ` in quotes."
    return message


class _Builder:
    """Works on the parser's events, so that nothing is built before the limits are checked."""

    def __init__(self, text: str) -> None:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        self._events: Iterator[Any] = yaml.parse(text, loader)
        self._lines: dict[Location, int] = {}
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._size = 0
        self._deepest = 0

    def document(self) -> tuple[Any, dict[Location, int]]:
        data = None
        for event in self._events:
            if isinstance(event, yaml.DocumentStartEvent):
                value = self._value(next(self._events), ())
                if data is not None and value is not None:
                    raise BadFile("A second `---` document starts here.", _line(event))
                data = value if data is None else data
        return data, self._lines

    def _value(self, event: Any, at: Location) -> Any:
        self._lines.setdefault(at, _line(event))
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise BadFile(f"`*{event.anchor}` names no anchor. {_QUOTE_HINT}", _line(event))
            value, size, height = self._anchors[event.anchor]
            self._count(event, size, len(at) + height)
            return value
        if event.tag not in (None, "tag:yaml.org,2002:str"):
            raise BadFile(f"YAML tags are not supported. {_QUOTE_HINT}", _line(event))
        size_before = self._size
        self._count(event, 1 + len(getattr(event, "value", "")), len(at))
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event, at)
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self._value(item, (*at, n)) for n, item in enumerate(self._children())]
        else:
            value = self._mapping(at)
        if event.anchor:
            self._anchors[event.anchor] = value, self._size - size_before, self._deepest - len(at)
        return value

    def _mapping(self, at: Location) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._children():
            if not isinstance(event, yaml.ScalarEvent):
                raise BadFile("A key must be plain text.", _line(event))
            key = event.value
            if key in own:
                raise BadFile(f"`{key}` is given twice.", _line(event))
            self._count(event, len(key), len(at))
            self._lines.setdefault((*at, snake(key)), _line(event))
            own[key] = self._value(next(self._events), (*at, snake(key)))
        bases = own.pop("<<", [])
        for base in bases if isinstance(bases, list) else [bases]:
            if not isinstance(base, dict):
                raise BadFile("`<<` takes a mapping.", self._lines[(*at, "<<")])
            merged = base | merged
        return merged | own

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
            yield event

    def _count(self, event: Any, size: int, depth: int) -> None:
        self._size += size
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise BadFile(f"Values nest more than {MAX_DEPTH} deep.", _line(event))
        if self._size > MAX_EXPANDED_SIZE:
            limit = MAX_EXPANDED_SIZE // 1024
            raise BadFile(f"Aliases expand the file beyond {limit} KiB.", _line(event))


def _line(event: Any) -> int:
    return int(event.start_mark.line) + 1


def _scalar(event: Any, at: Location) -> Any:
    text: str = event.value
    if event.style or event.tag:
        return text
    if _VERBATIM.isdisjoint(at):
        text = text.removesuffix(",").strip()
        if curly := _CURLY_QUOTED.fullmatch(text):
            return curly[1]
    if text.lower() in ("", "~", "null"):
        return None
    is_literal = text.lower() in ("true", "false") or _NUMBER.fullmatch(text)
    return json.loads(text.lower()) if is_literal and _FREE_FORM.intersection(at[:1]) else text
