"""What is known about particular programs: which run others, and which have subcommands."""

import re

from agentls.policy.shell.parse import Words
from agentls.system.shell import program_name

SHELLS = re.compile(
    r"(ba|da|z|k|mk|a|c|tc|fi|rba)?sh|pwsh|powershell|cmd|wsl|nu|eval|source|\.|trap|alias"
)
WRAPPERS = re.compile(
    r"env|sudo|doas|su|runuser|pkexec|xargs|parallel|find|fd|fdfind|nice|ionice|nohup|setsid"
    r"|timeout|time|stdbuf|unbuffer|watch|command|builtin|exec|coproc|busybox|toybox|flock|chroot"
    r"|unshare|nsenter|setpriv|setarch|prlimit|bwrap|taskset|chrt|strace|ltrace|perf|valgrind|gdb"
    r"|script|ssh|tmux|screen|entr|hyperfine|fakeroot|xvfb-run|direnv|npx|bunx|pnpx|uvx"
)
INTERPRETERS = re.compile(
    r"(py|python|pypy|ipython|perl|ruby|php|lua|luajit|tclsh|node|nodejs)[\d.]*"
    r"|deno|tsx|ts-node|Rscript|R|julia|java|[gmn]?awk|sed|expect|osascript|sqlite3|n?vim?|emacs"
)
_WITH_SUBCOMMANDS = re.compile(
    r"git|gh|hg|jj|svn|npm|pnpm|yarn|bun|cargo|rustup|go|pip[\d.]*|pipx|uv|poetry|pdm|hatch|pipenv"
    r"|conda|mamba|micromamba|pixi|bundle|gem|composer|dotnet|mix|mvnw?|gradlew?|swift|zig|stack"
    r"|cabal|docker|podman|kubectl|helm|terraform|aws|gcloud|az|apt|apt-get|brew|nix|mise|asdf"
    r"|pyenv|rbenv|systemctl|agentls"
)
# A yes to one use of these says nothing about the next.
_DESTRUCTIVE = re.compile(r"rm|rmdir|mv|cp|ln|dd|shred|truncate|chmod|chown|rsync|curl|wget")
_RUNNING_SUBCOMMANDS = frozenset({"run", "run-script", "exec", "x", "dlx", "tool", "shell"})
_PACKAGE_RUNNERS = frozenset({"npx", "bunx", "pnpx", "uvx"})
_NAME = re.compile(r"[\w.@/][\w.@/:+-]*")


def runs_arguments(words: Words) -> bool:
    """Whether some of the arguments may be a command of their own."""
    program = program_name(words[0])
    if SHELLS.fullmatch(program) or WRAPPERS.fullmatch(program):
        return True
    return bool(_WITH_SUBCOMMANDS.fullmatch(program) and _RUNNING_SUBCOMMANDS & set(words[1:2]))


def safe_prefix(words: Words) -> Words | None:
    """The start of a command that stands for "commands like this", never for any command."""
    if not words or not _NAME.fullmatch(words[0]):
        return None
    program = program_name(words[0])
    if program in _PACKAGE_RUNNERS or (program.startswith("python") and words[1:2] == ("-m",)):
        return _followed_by_prefix(words, 1 if program in _PACKAGE_RUNNERS else 2)
    if WRAPPERS.fullmatch(program) or _DESTRUCTIVE.fullmatch(program):
        return None
    argument = words[1] if len(words) > 1 and _NAME.fullmatch(words[1]) else None
    if SHELLS.fullmatch(program) or INTERPRETERS.fullmatch(program):
        is_script = argument and re.search(r"\w\.\w+$", argument)
        return words[:2] if is_script else None
    if not _WITH_SUBCOMMANDS.fullmatch(program):
        return words[:1]
    if argument in _RUNNING_SUBCOMMANDS:
        return _followed_by_prefix(words, 2)
    return (*words[:1], *inner) if argument and (inner := _subcommand(words[1:])) else None


def _followed_by_prefix(words: Words, count: int) -> Words | None:
    inner = safe_prefix(words[count:][:8])
    return (*words[:count], *inner) if inner else None


def _subcommand(words: Words) -> Words | None:
    # `yarn node ...` runs node, and `docker compose` has subcommands of its own.
    if words[0] == "compose":
        return None
    return safe_prefix(words[:8]) if INTERPRETERS.fullmatch(words[0]) else words[:1]
