"""Markdown as styled lines, drawn as each line is finished, since scrollback cannot be redrawn."""

import re
from collections.abc import Sequence

from markdown_it import MarkdownIt
from rich.cells import cell_len
from rich.syntax import Syntax

from agentls.cli.terminal.screen import Fit, Line, Screen, Span, text_of
from agentls.cli.terminal.transcript import Prose

MAX_STYLED_CHARS = 5000
MAX_TABLE_ROWS = 200
_FENCE = re.compile(r"\s*(`{3,}(?=[^`]*$)|~{3,})\s*(\S*).*")
_HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
_RULE = re.compile(r" {0,3}([-*_])( *\1){2,} *")
_MARK = re.compile(r"(\s*)([-*+]|\d{1,9}[.)]|>)(?: (.*))?")
_DIVIDER = re.compile(r"[\s|:-]+")
_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_THEME = Syntax.get_theme("ansi_dark")
# With HTML off, `Vec<T>` stays text.
_PARSER = MarkdownIt("commonmark", {"html": False}).enable("strikethrough").disable("image")


class MarkdownProse(Prose):
    def __init__(self, screen: Screen) -> None:
        super().__init__(screen)
        self._fence = ""
        self._syntax = Syntax("", "text")
        self._table: list[str] = []

    def end(self) -> None:
        super().end()
        self._screen.show(self._finish_table())
        self._fence = ""

    def _drawn(self, line: str) -> list[tuple[Fit, Line]]:
        if not self._fence and line.lstrip().startswith("|"):
            self._table.append(line)
            if len(self._table) < MAX_TABLE_ROWS:
                return []
            return [("wrap", row) for row in self._finish_table()]
        table: list[tuple[Fit, Line]] = [("wrap", row) for row in self._finish_table()]
        if fence := _FENCE.fullmatch(line):
            if not self._fence:
                self._fence, self._syntax = fence[1], Syntax("", fence[2] or "text")
                return [*table, ("wrap", [(line, "dim")])]
            if fence[1].startswith(self._fence) and not fence[2]:
                self._fence = ""
                return [("wrap", [(line, "dim")])]
        return [*table, ("wrap", self._code(line)) if self._fence else ("words", _block(line))]

    def _code(self, line: str) -> Line:
        if len(line) > MAX_STYLED_CHARS or not (lexer := self._syntax.lexer):
            return [line]
        return [
            (text.removesuffix("\n"), str(_THEME.get_style_for_token(kind)))
            for _, kind, text in lexer.get_tokens_unprocessed(line + "\n")
        ]

    def _finish_table(self) -> list[Line]:
        lines, self._table = self._table, []
        rows = [
            [_inline(cell.strip()) for cell in re.split(r"(?<!\\)\|", line.strip().strip("|"))]
            for number, line in enumerate(lines)
            if number != 1 or not _DIVIDER.fullmatch(line)
        ]
        widths: dict[int, int] = {}
        for row in rows:
            for column, cell in enumerate(row):
                widths[column] = max(widths.get(column, 0), _width(cell))
        drawn: list[Line] = []
        for row in rows:
            spans: list[Span] = []
            for column, cell in enumerate(row[:-1]):
                spans += [*cell, " " * (widths[column] - _width(cell)), (" │ ", "dim")]
            drawn.append([*spans, *row[-1]])
        if len(rows) < len(lines):
            drawn.insert(1, [("─┼─".join("─" * width for width in widths.values()), "dim")])
        return drawn


def _width(cell: Sequence[Span]) -> int:
    return cell_len("".join(map(text_of, cell)))


def _block(line: str) -> Line:
    if len(line) > MAX_STYLED_CHARS:
        return [line]
    if heading := _HEADING.fullmatch(line):
        return _inline(heading[1], "bold magenta")
    if _RULE.fullmatch(line):
        return [("─" * 20, "dim")]
    if marked := _MARK.fullmatch(line):
        mark = {"-": "•", "*": "•", ">": "│"}.get(marked[2], marked[2])
        return [marked[1], (mark + " ", "dim"), *_inline(marked[3] or "")]
    if line.startswith(("    ", "\t")):  # It may be code.
        return [line]
    return [line.removesuffix(line.lstrip()), *_inline(line.lstrip())]


def _inline(text: str, base: str = "") -> list[Span]:
    spans: list[Span] = []
    styles, target = [base], ""
    for token in _PARSER.parseInline(text)[0].children or ():
        kind = token.type.rpartition("_")[0]
        if token.markup == "__":  # As in `__init__.py`, far more often than for emphasis.
            spans.append(("__", " ".join(styles)))
        elif token.nesting > 0:
            styles.append(_STYLES.get(kind, ""))
            if kind == "link" and token.markup != "autolink":
                target = f" ({token.attrs['href']})"
        elif token.nesting < 0:
            styles.pop()
            if kind == "link":
                spans.append((target, "dim"))
                target = ""
        else:
            code = ["cyan"] if token.type == "code_inline" else []
            spans.append((token.content, " ".join([*styles, *code])))
    return spans
