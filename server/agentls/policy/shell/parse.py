"""What a command line would run, as far as that can be known without running it."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Language, Node

MAX_PARTS = 200
MAX_ANALYSED_BYTES = 8192
MAX_PIPES_AND_BRACKETS = 500
"""The parser's time is quadratic in these, and it holds the interpreter's lock."""

Words = tuple[str, ...]

_JOINS = frozenset({"program", "list", "pipeline", "redirected_statement"})
_OPERATORS = frozenset({"&&", "||", "|", "|&", ";", "&"})
_LITERALS = frozenset(
    {"command_name", "word", "number", "raw_string", "string", "string_content", "concatenation"}
)
# Patterns for grep often have a backslash, or a last `$`. shlex reads these as bash does.
_QUOTED = r'''"(?:[^"\\`$]|\\[^\n`$])*\$?"'''
_WORD = rf"""(?:[^\s\\`$~{{}}*?\[\]()<>|&;'"#!]|'[^']*'|{_QUOTED}|(?<=\w)~)+"""
_SIMPLE_COMMAND = re.compile(rf"{_WORD}(?:[ \t]+{_WORD})*")
_WITH_GLOBS = re.compile(rf"{_WORD}(?:[ \t]+(?:{_WORD[:-1]}|[*?])+)*")
_HARMLESS_VARIABLES = re.compile(
    r"(?:(?:CI|DEBUG|NO_COLOR|FORCE_COLOR|TERM|COLUMNS|TZ|LANG|LC_ALL|NODE_ENV|RUST_BACKTRACE"
    r"|RUST_LOG|CGO_ENABLED|PYTHON(?:PATH|UNBUFFERED|DONTWRITEBYTECODE|HASHSEED))"
    r"=[\w.,:/-]*[ \t]+)*"
)
_ACTIVATE = re.compile(r"(\./)?[\w.-]*env[\w.-]*/bin/activate")
_HARMLESS_REDIRECT = re.compile(r"[12]?>&[12]|(?:[12&]?>>?|<)[ \t]*/dev/null")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_ASSIGNMENT = re.compile(r"\w+\+?=")
_KEYWORDS = re.compile(
    "time|coproc|function|select|if|then|else|elif|fi|case|esac|for|in|while|until|do|done"
)
# These builtins set variables or evaluate their arguments: `test -v 'a[$(cmd)]'` runs cmd.
_EVALUATING = re.compile(
    r"eval|source|\.|trap|alias|hash|enable|set|shopt|let|read|readarray|mapfile|getopts|declare"
    r"|typeset|local|export|readonly|unset|builtin|command|compgen|fc|jobs"
)
_ASSIGNING_OPTION = {"printf": "-v", "test": "-v", "wait": "-"}


@dataclass(frozen=True, slots=True)
class Analysis:
    parts: tuple[Words, ...] = ()
    """Exactly the commands that bash may run, when `obstacle` is None."""
    obstacle: str | None = None
    """The first piece that is not fully understood."""
    loose: bool = False
    """The parts leave out variables or hold globs, so they are not exactly what runs."""
    globs: bool = False


class _Part(NamedTuple):
    words: Words
    loose: bool
    globs: bool


class _NotUnderstood(Exception):
    pass


@cache
def _bash() -> "Language":
    import tree_sitter_bash
    from tree_sitter import Language

    return Language(tree_sitter_bash.language())


def parse(source: bytes) -> "Node | None":
    """None past the limits. The nodes give positions only: read their text with `node_text`."""
    from tree_sitter import Parser

    if len(source) > MAX_ANALYSED_BYTES or sum(map(source.count, b"|({")) > MAX_PIPES_AND_BRACKETS:
        return None
    # The grammar's C scanner crashes on some non-ASCII text, and keeps here-documents in a
    # buffer of fixed size. Neither changes where the words of an understood command lie.
    tame = re.sub(rb"[\x80-\xff]", b"x", source).replace(b"<<", b"< ")
    return Parser(_bash()).parse(tame).root_node


def node_text(node: "Node", source: bytes) -> str:
    return source[node.start_byte : node.end_byte].decode(errors="replace")


def is_activation(words: Words) -> bool:
    return words[0] in ("source", ".") and len(words) == 2 and bool(_ACTIVATE.fullmatch(words[1]))


def analyse(command: str, *, loosely: bool = False) -> Analysis:
    """Understand only lists and pipelines of literal words: the parser misreads much else.

    `loosely` also takes globs, harmless variables and the activation of a virtual environment.
    """
    if _CONTROL.search(command):
        return Analysis(obstacle=command)
    source = command.encode()
    root = parse(source)
    if root is None or root.has_error:
        return Analysis(obstacle=command)
    try:
        parts = [_part(node, text, loosely) for node, text in _commands(root, source)]
    except _NotUnderstood as error:
        return Analysis(obstacle=str(error))
    if not 0 < len(parts) <= MAX_PARTS:
        return Analysis(obstacle=command)
    words, loose, globs = zip(*parts, strict=True)
    return Analysis(words, loose=any(loose), globs=any(globs))


def _commands(root: "Node", source: bytes) -> Iterator[tuple["Node", str]]:
    pending, position, separated = [root], 0, True
    while pending:
        node = pending.pop()
        if node.type in _JOINS:
            pending += reversed(node.children)
            continue
        # The parser skips some text that bash reads, so every byte must be accounted for.
        gap, position = source[position : node.start_byte], node.end_byte
        text = node_text(node, source)
        separated = separated or b"\n" in gap
        if gap.strip(b" \t\n"):
            raise _NotUnderstood(source.decode())
        if node.type in _OPERATORS:
            separated = True
        elif node.type == "command" and separated:
            yield node, text
            separated = False
        elif not (
            node.type == "file_redirect"
            and gap
            and not separated
            and _HARMLESS_REDIRECT.fullmatch(text)
        ):
            raise _NotUnderstood(text)
    if source[position:].strip(b" \t\n"):
        raise _NotUnderstood(source.decode())


def _part(command: "Node", text: str, loosely: bool) -> _Part:
    variables = _HARMLESS_VARIABLES.match(text) if loosely else None
    rest = text[variables.end() :] if variables else text
    globs = not _SIMPLE_COMMAND.fullmatch(rest)
    if (globs and not (loosely and _WITH_GLOBS.fullmatch(rest))) or _ASSIGNMENT.match(rest):
        raise _NotUnderstood(text)
    words = tuple(shlex.split(rest))
    if loosely and is_activation(words):
        return _Part(words, loose=True, globs=False)
    option = _ASSIGNING_OPTION.get(words[0])
    children = command.children[len(text[: len(text) - len(rest)].split()) :]
    if (
        any(child.type not in _LITERALS for child in children)
        or _KEYWORDS.fullmatch(words[0])
        or _EVALUATING.fullmatch(words[0])
        or (option and (globs or any(word.startswith(option) for word in words[1:])))
    ):
        raise _NotUnderstood(text)
    return _Part(words, loose=globs or rest != text, globs=globs)
