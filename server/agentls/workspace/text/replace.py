"""Replacing one exact passage of a text, and saying what is nearest when that cannot be done."""

import re
from itertools import islice

from agentls.workspace.disk.paths import FileError
from agentls.workspace.text.form import plain

MAX_CANDIDATES = 3
MAX_SHOWN_LINES = 12
MAX_LINE_CHARS = 200
MIN_SIMILARITY = 55
_LINE_NUMBER = re.compile(r"^\s*\d+\t", re.MULTILINE)


def replace(text: str, old: str, new: str, *, everywhere: bool = False) -> str:
    old, new = plain(old), plain(new)
    if old == new:
        raise FileError("`old` and `new` are the same, so there is nothing to change.")
    if not old:
        if text.strip():
            raise FileError("`old` is empty. To insert, repeat a nearby line in `old` and `new`.")
        return new
    first = text.find(old)
    if first < 0:
        raise FileError(_missing(text, old, new))
    if not everywhere and text.find(old, first + 1) >= 0:
        raise FileError(_ambiguous(text, old))
    return text.replace(old, new)


def _ambiguous(text: str, old: str) -> str:
    lines = text.split("\n")
    matches = islice(re.finditer(f"(?={re.escape(old)})", text), MAX_CANDIDATES + 2)
    starts = dict.fromkeys(text.count("\n", 0, match.start()) for match in matches)
    height = old.rstrip("\n").count("\n") + 1
    shown = [_excerpt(lines, max(0, start - 1), start + height + 1) for start in starts]
    return (
        f"`old` matches {max(2, text.count(old))} places. Add a neighbouring line to it, "
        "or set `all` to replace every one. It matches here:\n" + "\n...\n".join(shown)
    )


def _missing(text: str, old: str, new: str) -> str:
    hint = "Copy it exactly from the file."
    if _LINE_NUMBER.match(old) and _LINE_NUMBER.sub("", old) in text:
        hint = "Leave out the line numbers that view_file adds."
    elif old.strip() and "".join(old.split()) in "".join(text.split()):
        hint = "It differs only in whitespace."
    elif new.strip() and new in text:
        hint = "The file already holds `new`, so the edit may be done."
    found = nearest(text.split("\n"), old.strip("\n").split("\n"))
    return f"`old` is not in the file. {hint} {found}"


def nearest(lines: list[str], wanted: list[str]) -> str:
    found = _nearest(lines, wanted)
    return "Nearest:\n" + "\n...\n".join(found) if found else "Nothing is close: view it again."


def _nearest(lines: list[str], wanted: list[str]) -> list[str]:
    """Find lines like the passage's longest, then compare the whole passage at each."""
    from rapidfuzz import fuzz, process

    def squeezed(some: list[str]) -> str:
        return " ".join(line.strip()[:MAX_LINE_CHARS] for line in some[:50])

    anchor = max(range(len(wanted)), key=lambda index: len(wanted[index].strip()))
    choices = [squeezed([line]) for line in lines]
    alike = process.extract(squeezed([wanted[anchor]]), choices, scorer=fuzz.WRatio, limit=50)
    scores: dict[int, float] = {}
    for _, score, index in alike:
        start = max(0, index - anchor)
        whole = fuzz.ratio(squeezed(wanted), squeezed(lines[start : start + len(wanted)]))
        scores[start] = (whole + score) / 2
    best = sorted(scores, key=lambda start: (-scores[start], start))[:MAX_CANDIDATES]
    least = max(MIN_SIMILARITY, scores[best[0]] - 15) if best else 0
    return [_excerpt(lines, s, s + len(wanted)) for s in best if scores[s] >= least]


def _excerpt(lines: list[str], start: int, end: int) -> str:
    chosen = lines[start : min(end, start + MAX_SHOWN_LINES)]
    return "\n".join(f"{n}\t{line[:MAX_LINE_CHARS]}" for n, line in enumerate(chosen, start + 1))
