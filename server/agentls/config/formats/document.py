"""A parsed file, which validates its data and says on which line each problem lies."""

import difflib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from agentls.config.disk import BadFile
from agentls.config.fields import snake
from agentls_protocol.configuration import ConfigProblem

MAX_PROBLEMS_PER_FILE = 20

M = TypeVar("M", bound=BaseModel)
Location = tuple[str | int, ...]

_PLAIN_WORDS = {
    "missing": "this key is required",
    "model_type": "expected keys with values",
    "dict_type": "expected keys with values",
    "list_type": "expected a list",
    "string_type": "expected a single text value",
    "string_too_short": "must not be empty",
}


@dataclass
class Document:
    path: Path | None
    """None for an object that a client sent."""
    data: dict[str, Any] = field(default_factory=dict)
    lines: Mapping[Location, int] = field(default_factory=dict)
    problems: list[ConfigProblem] = field(default_factory=list)

    @property
    def errors(self) -> list[ConfigProblem]:
        return [problem for problem in self.problems if problem.severity == "error"]

    def parse(self, text: str) -> None:
        from agentls.config.formats.yaml_text import parse_yaml

        data, self.lines = parse_yaml(text)
        if not isinstance(data, dict | None):
            raise BadFile("Expected lines of the form `key: value`.", self.lines[()])
        self.data = data or {}

    def validate(self, model: type[M], data: Any, at: Location = ()) -> M | None:
        try:
            return model.model_validate(data, context="file" if self.path else None)
        except ValidationError as failure:
            for error in failure.errors(include_url=False)[:MAX_PROBLEMS_PER_FILE]:
                self.report((*at, *error["loc"]), _explain(error, model))
            return None

    def problem(
        self, at: Location, message: str, severity: Literal["error", "warning"] = "error"
    ) -> ConfigProblem:
        key = tuple(snake(part) if isinstance(part, str) else part for part in at)
        while key and key not in self.lines:
            key = key[:-1]
        return self._problem(self.lines.get(key, 1), message, severity)

    def report(
        self, at: Location, message: str, severity: Literal["error", "warning"] = "error"
    ) -> None:
        self.problems.append(self.problem(at, message, severity))

    def fail(self, error: BadFile) -> None:
        self.problems.append(self._problem(error.line, error.message, "error"))

    def explain(self, problems: Iterable[ConfigProblem]) -> str:
        """As `path:line: message`, which terminals and editors can follow."""
        return "\n".join(
            f"{self.path}:{problem.line}: {problem.message}" if self.path else problem.message
            for problem in problems
        )

    def _problem(
        self, line: int, message: str, severity: Literal["error", "warning"]
    ) -> ConfigProblem:
        uri = self.path.as_uri() if self.path else ""
        return ConfigProblem(
            uri=uri, line=line, message=printable(message[:500]), severity=severity
        )


def printable(text: str) -> str:
    """One line with nothing hidden: a file must not steer the terminal that quotes it."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to append, or nothing."""
    by_form = {snake(name): name for name in known}
    close = difflib.get_close_matches(snake(word[:100]), by_form, n=1)
    return f" Did you mean `{by_form[close[0]]}`?" if close else ""


def _explain(error: ErrorDetails, model: type[BaseModel]) -> str:
    location = error["loc"]
    if error["type"] == "extra_forbidden":
        known = _keys_at(model, location[:-1])
        hint = suggest(str(location[-1]), known) or f" The keys here are: {', '.join(known)}."
        return f"Unknown key `{location[-1]}`.{hint}"
    text = _PLAIN_WORDS.get(error["type"], error["msg"])
    text = text.removeprefix("Value error, ").removeprefix("Input ")
    where = ".".join(part for part in location if isinstance(part, str))
    return f"{where}: {text}." if where else f"{text}."


def _keys_at(model: type[BaseModel], location: Location) -> list[str]:
    for part in location:
        if isinstance(part, str) and part in model.model_fields:
            model = _model_in(model.model_fields[part].annotation) or model
    return [name for name in model.model_fields if name != "source"]


def _model_in(annotation: Any) -> type[BaseModel] | None:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        return annotation
    return next(filter(None, map(_model_in, get_args(annotation))), None)
