"""Every command that a line might run, read generously, for rules that restrict."""

import re
import shlex
from collections.abc import Iterator
from typing import TYPE_CHECKING

from agentls.policy.shell.parse import Words, analyse, node_text, parse
from agentls.policy.shell.programs import runs_arguments
from agentls.system.shell import program_name

if TYPE_CHECKING:
    from tree_sitter import Node

MAX_NESTING = 4
MAX_WORD_BYTES = 1024
MAX_WORDS = 64
"""Of one sighting. Rules are far shorter."""

_SEPARATORS = re.compile(r"[;&|()`\n]|\$\{|(?:^|\s)[{}](?=\s|$)")
_REDIRECT = re.compile(r"\d{0,2}[<>]+\s*[^\s<>]*")
_LEADING = re.compile(r"\w+\+?=.*|if|then|else|elif|while|until|do|!", re.DOTALL)


def sightings(command: str, depth: int = 0) -> set[Words]:
    analysis = analyse(command)
    parts = analysis.parts if analysis.obstacle is None else _guesses(command)
    found: set[Words] = set()
    for words in set(parts):
        start = next((i for i, word in enumerate(words) if not _LEADING.fullmatch(word)), None)
        if start is None:
            continue
        words = words[start:]
        found.add(words)
        if not runs_arguments(words):
            continue
        # Which argument starts the inner command depends on the wrapper's options: try each.
        found.update(words[i : i + MAX_WORDS] for i in range(1, len(words)))
        for word in set(words[1:]):
            if depth < MAX_NESTING and re.search(r"[\s;&|`(\\'\"]", word):
                found |= sightings(word, depth + 1)
    return found


def resembles(words: Words, rule: Words) -> bool:
    """Like a prefix, but by any path, past options, and with the rule's options anywhere."""
    if not rule or program_name(words[0]).casefold() != program_name(rule[0]).casefold():
        return False
    arguments = words[1:]
    options = [word for word in rule[1:] if word.startswith("-")]
    operands = [word for word in rule[1:] if not word.startswith("-")]
    if not all(_has_option(arguments, option) for option in options):
        return False
    after_option = False
    for word in arguments:
        if not operands:
            break
        if word == operands[0]:
            operands.pop(0)
        elif not (after_option or word.startswith(("-", "+"))):
            return False
        after_option = word.startswith("-")
    return not operands


def _has_option(arguments: Words, option: str) -> bool:
    if option.startswith("--"):
        return any(word.partition("=")[0] == option or word == option for word in arguments)
    letters = "".join(word[1:] for word in arguments if re.fullmatch(r"-\w+", word))
    return option in arguments or set(option[1:]) <= set(letters)


def _guesses(command: str) -> Iterator[Words]:
    """The parser's commands, and a crude split that finds those which the parser misses."""
    command = command.replace("\\\n", "")
    source = command.encode(errors="replace")
    pending = [root] if (root := parse(source)) else []
    while pending:
        node = pending.pop()
        pending += node.children
        if node.type == "command":
            words = [child for child in node.children if "redirect" not in child.type]
            yield tuple(_unquote(word, source) for word in words)
    bare = re.sub(r"""\$?['"]|\\""", "", command)
    for piece in _SEPARATORS.split(re.sub(r"[<>]&", ">", bare)):
        yield tuple(_REDIRECT.sub(" ", piece).split())


def _unquote(node: "Node", source: bytes) -> str:
    if node.end_byte - node.start_byte > MAX_WORD_BYTES:
        return ""
    try:
        return " ".join(shlex.split(node_text(node, source)))
    except ValueError:
        return node_text(node, source)
