"""The one rule for how much of a result reaches the model."""

MAX_LINES = 2000
MAX_CHARS = 50_000


def truncate(text: str) -> str:
    """Keep the head and the tail of a long text, and say how much was cut."""
    if len(text) <= MAX_CHARS and text.count("\n") <= MAX_LINES:
        return text
    lines, chars = MAX_LINES // 2 - 2, MAX_CHARS // 2 - 100
    head = "\n".join(text[:chars].split("\n")[:lines])
    tail = "\n".join(text[len(head) :][-chars:].split("\n")[-lines:])
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters cut …]\n{tail}"
