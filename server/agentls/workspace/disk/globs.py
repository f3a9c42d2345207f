"""The one glob syntax of rules, secrets, triggers and the file tools.

`*`, `?`, `[a-z]`, `{a,b}` and `**` work as in a shell, and match names that start with a dot.
A pattern with no slash matches at any depth. One that ends in a plain name or a slash also
matches everything below that folder.
"""

import re
from functools import lru_cache

from agentls.system.paths import RULES

MAX_EXPANSIONS = 1000


def matches(pattern: str, path: str, *, ignore_case: bool = False) -> bool:
    """`path` has forward slashes and is relative to the folder that the pattern belongs to."""
    return compile_globs((pattern,), ignore_case).match(path) is not None


def restricts(patterns: tuple[str, ...], path: str) -> bool:
    """As a restriction reads them: in any case, and by any spelling that may be the same file."""
    if compile_globs(patterns, True).match(path):
        return True
    return RULES.folds and bool(
        compile_globs(tuple(map(RULES.fold, patterns)), True).match(RULES.fold(path))
    )


@lru_cache(maxsize=1024)
def compile_globs(patterns: tuple[str, ...], ignore_case: bool = False) -> re.Pattern[str]:
    """One expression for any of the patterns. Raises `ValueError` past `MAX_EXPANSIONS`."""
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX
    forms = [form for pattern in patterns for form in _forms(pattern)]
    try:
        expressions, _ = glob.translate(forms, flags=flags, limit=MAX_EXPANSIONS)
    except Exception as error:  # wcmatch keeps the class of its limit error private.
        raise ValueError(f"The glob has more than {MAX_EXPANSIONS} alternatives") from error
    return re.compile("|".join(expressions) or "(?!)", re.IGNORECASE if ignore_case else 0)


@lru_cache(maxsize=1024)
def compile_parents(patterns: tuple[str, ...]) -> re.Pattern[str]:
    """Matches `FOLDER/x` if a pattern leads through that folder by more than a leading `**`."""
    import bracex

    bodies = (body for pattern in patterns for body in bracex.expand(pattern.strip()))
    globs = [body.removeprefix("./").strip("/").split("/") for body in bodies]
    parents = {"/".join(parts[:depth]) for parts in globs for depth in range(1, len(parts))}
    return compile_globs(tuple(f"./{parent}/*" for parent in sorted(parents - {"**"})), True)


def _forms(pattern: str) -> list[str]:
    pattern = pattern.strip()
    if pattern in (".", "./"):
        return ["**"]
    body = pattern.removeprefix("./").strip("/")
    if not body:
        return []
    if "/" not in pattern.rstrip("/"):
        body = f"**/{body}"
    if pattern.endswith("/") or not re.search(r"[*?\[]", body.rpartition("/")[2]):
        return [body, f"{body}/**"]
    return [body]
