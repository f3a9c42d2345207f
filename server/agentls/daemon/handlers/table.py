"""Which function serves which method."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import ValidationError

from agentls.daemon.session import Session, sendable
from agentls_protocol.errors import AgentlsError
from agentls_protocol.methods import METHODS, Method, P, R
from agentls_protocol.wire import Json, explain

Group = TypeVar("Group")
Handler = Callable[[Group, Session, P], Awaitable[R]]

logger = logging.getLogger(__name__)


def handles(method: Method[P, R]) -> Callable[[Handler[Group, P, R]], Handler[Group, P, R]]:
    def mark(handler: Handler[Group, P, R]) -> Handler[Group, P, R]:
        vars(handler)["serves"] = method.name
        return handler

    return mark


class Handlers:
    def __init__(self) -> None:
        self._table: dict[str, Callable[[Session, Any], Awaitable[Any]]] = {}

    def add(self, *groups: object) -> None:
        """Objects whose methods are marked with `handles`."""
        for group in groups:
            for name, member in vars(type(group)).items():
                if served := getattr(member, "serves", None):
                    self._table[served] = getattr(group, name)

    async def call(self, session: Session, method: Method[P, R], params: P) -> R:
        result: R = await self._table[method.name](session, params)
        return result

    async def dispatch(self, session: Session, name: str, params: object) -> Json | None:
        if name not in self._table:
            raise AgentlsError("method_not_found", f"There is no method {name[:200]!r}.")
        method = METHODS[name]
        try:
            parsed = method.params.model_validate(sendable({} if params is None else params))
        except ValidationError as error:
            raise AgentlsError("invalid_params", f"{name}: {explain(error)}") from None
        try:
            result = await self.call(session, method, parsed)
            return None if result is None else result.to_json()
        except AgentlsError:
            raise
        except Exception as error:
            logger.exception("%s failed", name)
            message = f"{name} met a fault in agentls ({type(error).__name__}); see its log."
            raise AgentlsError("internal", message) from None
