"""How a model request fails."""

from agentls_protocol.errors import AgentlsError


class ProviderError(AgentlsError):
    """`transient`: the same request may succeed later, after `retry_after` seconds if known."""

    def __init__(
        self, kind: str, message: str, *, transient: bool = False, retry_after: float | None = None
    ) -> None:
        super().__init__(kind, message)
        self.transient = transient
        self.retry_after = retry_after


def is_outage(error: AgentlsError) -> bool:
    """Is the provider down or out of capacity, so that a fallback model should take over?"""
    if error.kind in ("provider_unreachable", "provider_rate_limit"):
        return True
    return isinstance(error, ProviderError) and error.transient
