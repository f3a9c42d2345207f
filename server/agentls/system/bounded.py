"""Keeps what a long-lived process remembers from growing without end."""

from typing import Any


def drop_oldest(remembered: dict[Any, Any], limit: int) -> None:
    """Leave the `limit` keys that were inserted last."""
    while len(remembered) > limit:
        del remembered[next(iter(remembered))]
