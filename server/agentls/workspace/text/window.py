"""A part of a long line."""

import re

MAX_WORD_CHARS = 256
_REST_OF_WORD = re.compile(rf"[\w+/=.-]{{0,{MAX_WORD_CHARS}}}(?![\w+/=.-])")


def window(line: str, start: int, end: int) -> tuple[int, int]:
    """Widened to whole words, since half of a secret would not be masked."""
    before = _REST_OF_WORD.match(line[max(0, start - MAX_WORD_CHARS - 1) : start][::-1])
    after = _REST_OF_WORD.match(line, end)
    return start - (before.end() if before else 0), after.end() if after else end
