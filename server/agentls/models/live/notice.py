"""How a provider's SDK, which many connections share, reaches the one that is being read."""

from collections.abc import Callable
from contextvars import ContextVar

closing_soon: ContextVar[Callable[[], None]] = ContextVar("closing_soon")
