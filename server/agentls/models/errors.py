"""How a model request fails."""

from agentls_protocol.errors import AgentlsError
from agentls_protocol.wire import Reason


class ProviderError(AgentlsError):
    """`transient`: the same request may succeed later, after `retry_after` seconds if known.

    `busy`: the provider is there but short of capacity, which is worth a longer wait.
    """

    def __init__(
        self,
        kind: str,
        message: str,
        *,
        transient: bool = False,
        busy: bool = False,
        retry_after: float | None = None,
        reason: Reason | None = None,
    ) -> None:
        super().__init__(kind, message, reason)
        self.transient = transient
        self.busy = busy
        self.retry_after = retry_after


def is_outage(error: AgentlsError) -> bool:
    """Is the provider down or out of capacity, so that a fallback model should take over?"""
    if error.kind in ("provider_unreachable", "provider_rate_limit"):
        return True
    return isinstance(error, ProviderError) and error.transient
