"""The workspace's own files that hooks and MCP servers run. Trust covers their content."""

import hashlib
import os
import re
import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from agentls.config.profile import Hook, McpServer

MAX_NESTING = 3

_SUFFIX = re.compile(r"\.(sh|bash|zsh|fish|py|[cm]?[jt]s|rb|pl|php|lua|ps1|bat|cmd|jar|awk|go)$")
_INTERPRETER = re.compile(r"(ba|z|da|fi)?sh|python[\d.]*|node|deno|bun|ruby|perl|php|lua|source|\.")
_WRAPPERS = {"env", "exec", "command", "nice", "nohup", "time", "if", "then", "else", "do", "!"}
_RECIPES = {
    "make": ("Makefile", "makefile", "GNUmakefile"),
    "just": ("justfile",),
    **dict.fromkeys(("npm", "pnpm", "yarn"), ("package.json",)),
}
_WORKSPACE = re.compile(r"\$\{?(AGENTLS_WORKSPACE|PWD|workspaceFolder)\b\}?")


def find_scripts(hooks: Iterable[Hook], servers: Iterable[McpServer], workspace: Path) -> set[Path]:
    """As the commands name them, whether or not they exist yet. What they import is not seen."""
    found: set[Path] = set()
    for hook in hooks:
        found.update(_in_command(_split(hook.command or ""), workspace))
    for server in servers:
        if server.command:
            folder = workspace / _WORKSPACE.sub(".", server.cwd or ".")
            found.update(_in_command(server_words(server.command, server.args), folder))
    paths = {Path(os.path.normpath(path)) for path in found if "\0" not in str(path)}
    return {path for path in paths if path.is_relative_to(workspace)}


def server_words(command: str, args: list[str]) -> list[str]:
    """Many people write a server's whole command line as its `command`."""
    return [command, *args] if args or os.path.exists(command) else _split(command) or [command]


def digest(path: Path) -> str:
    if not os.path.isfile(path):
        return "missing"
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError:
        return "unreadable"


def _split(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t", True, ""
    try:
        return list(lexer)
    except ValueError:
        return command.split()


def _in_command(words: list[str], start: Path, depth: int = 0) -> Iterator[Path]:
    """Data files do not count: a hook that appends to a log must not lose its trust by running."""
    folder, program, previous, wants_script = start, "", "", False
    for word in words:
        path = start / _WORKSPACE.sub(".", word) if _WORKSPACE.match(word) else folder / word
        if re.fullmatch(r"[();|&\n]+", word):
            program, wants_script = "", False
        elif re.fullmatch(r"[<>&]+", word) or re.fullmatch(r"&?>+&?", previous):
            pass
        elif not program:
            if word not in _WRAPPERS and not re.match(r"\w+=|-", word):
                program = os.path.basename(word)
                wants_script = bool(_INTERPRETER.fullmatch(program))
                yield from [path] if "/" in word else ()
                yield from (folder / name for name in _RECIPES.get(program, ()))
        elif program == "cd":
            folder = path
        elif previous == "-m":
            module = folder / word.replace(".", "/")
            yield from (Path(f"{module}.py"), module / "__main__.py", module / "__init__.py")
            wants_script = False
        elif wants_script and re.fullmatch(r"-[a-z]?c", previous):
            if depth < MAX_NESTING:
                yield from _in_command(_split(word), folder, depth + 1)
            wants_script = False
        elif not word.startswith("-") and (wants_script or _is_script(path)):
            yield path
            wants_script = False
        previous = word


def _is_script(path: Path) -> bool:
    return bool(_SUFFIX.search(path.name)) or (os.path.isfile(path) and os.access(path, os.X_OK))
