"""Commands that plainly only read. In doubt, a command does not."""

import re
from collections.abc import Sequence
from pathlib import Path

from agentls.policy.shell.parse import Words

_ALWAYS = re.compile(
    r"basename|cat|cd|cmp|comm|cut|df|diff|dirname|du|echo|false|[ef]?grep|head|id|jq|ls|nl|od"
    r"|(md5|sha1|sha256)sum|paste|pwd|readlink|realpath|stat|tac|tail|tr|true|uname|wc|which|whoami"
)
# By program, the short and the long options with which it writes a file or runs another program.
_UNLESS = {
    "file": ("Czs", ("compile", "uncompress")),
    "rg": ("z", ("pre", "hostname-bin", "search-zip")),
    "sort": ("oT", ("output", "compress-program", "temporary-directory")),
    "tree": ("oR", ()),
}
_FIND_ACTIONS = re.compile(r"-(delete|exec|ok|fls|fprint).*")
_SED_PRINT = re.compile(r"(\d+|\$)(,(\d+|\$))?p")
_GIT_READS = re.compile(
    r"blame|cat-file|check-ignore|describe|diff|diff-tree|grep|log|ls-files|ls-tree|merge-base"
    r"|rev-list|rev-parse|shortlog|show|show-ref|status"
)
_GIT_RUNS = ("output", "ext-diff", "open-files-in-pager", "filters", "show-signature", "help")
# With any other argument, these subcommands change something.
_GIT_LISTS = {
    "branch": {"-a", "-r", "-v", "-vv", "--all", "--remotes", "--list", "--show-current"},
    "remote": {"-v", "--verbose"},
    "tag": {"-l", "--list"},
}
_NO_FILE = re.compile(
    r"(cd|echo|ls|pwd|true)( .*)?|(head|tail)( -n)?( -?\d+)?"
    r"|git status( -[sb]+| --short| --porcelain)*"
)
_MAY_BECOME_AN_OPTION = re.compile(r"(-[^=]*)?[*?\[]")


def shows_no_file(words: Words) -> bool:
    """For a sandbox that is not ours, and so hides no secret file."""
    return only_reads(words, globs=False) and bool(_NO_FILE.fullmatch(" ".join(words)))


def only_reads(words: Words, *, globs: bool) -> bool:
    """A program given by its path may be anything, so only bare names count."""
    program, arguments = words[0], words[1:]
    if _ALWAYS.fullmatch(program):
        return True
    if globs and (program == "uniq" or any(map(_MAY_BECOME_AN_OPTION.match, arguments))):
        return False
    if program in _UNLESS:
        return not _has_option(arguments, *_UNLESS[program])
    match program:
        case "git":
            return _git_only_reads(arguments)
        case "find":
            return not any(map(_FIND_ACTIONS.fullmatch, arguments))
        case "uniq":  # A second operand is a file to write.
            return all(re.fullmatch(r"-[cdiu]+", word) for word in arguments[:-1])
        case "sed":
            return (
                len(arguments) > 1
                and arguments[0] == "-n"
                and bool(_SED_PRINT.fullmatch(arguments[1]))
                and not any(word.startswith("-") for word in arguments[2:])
            )
    return False


def stays_at_a_root(parts: Sequence[Words], cwd: Path | None, roots: Sequence[Path]) -> bool:
    """Any other folder may pose as a git folder, whose settings name programs for git to run."""
    folders = [cwd] if cwd else []
    for program, *arguments in parts:
        if program == "cd":
            folders += map(Path, arguments or ["~"])
        while program == "git" and arguments[1:] and arguments[0] in ("-C", "--no-pager"):
            if arguments.pop(0) == "-C":
                folders.append(Path(arguments.pop(0)))
    return all(folder in (Path(), *roots) for folder in folders)


def _git_only_reads(arguments: Words) -> bool:
    match arguments:
        case ("--no-pager", *rest) | ("-C", _, *rest):
            return _git_only_reads(tuple(rest))
        case ("stash" | "worktree", "list"):
            return True
        case (name, *rest) if name in _GIT_LISTS:
            return _GIT_LISTS[name].issuperset(rest)
        case (name, *rest):
            return bool(_GIT_READS.fullmatch(name)) and not _has_option(tuple(rest), "O", _GIT_RUNS)
    return False


def _has_option(arguments: Words, letters: str, names: tuple[str, ...]) -> bool:
    """Short options may be run together, and long ones cut short."""
    for word in arguments:
        if word.startswith("--"):
            given = word[2:].partition("=")[0]
            if given and any(name.startswith(given) for name in names):
                return True
        elif word.startswith("-") and any(letter in word for letter in letters):
            return True
    return False
