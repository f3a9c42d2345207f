"""Which function serves which method."""

from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any

from agentls_protocol.methods import Method, P, R

if TYPE_CHECKING:
    from agentls.daemon.session import Session

Handler = Callable[["Session", P], Awaitable[R]]
HANDLERS: dict[str, Handler[Any, Any]] = {}


def handles(method: Method[P, R]) -> Callable[[Handler[P, R]], Handler[P, R]]:
    def register(handler: Handler[P, R]) -> Handler[P, R]:
        HANDLERS[method.name] = handler
        return handler

    return register
